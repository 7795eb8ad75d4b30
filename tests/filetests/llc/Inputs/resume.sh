# shellcheck shell=bash
# Each function takes the pass to stop at, then clang's arguments.

stop_before() {
  clang -O2 -ffreestanding -funwind-tables -w -emit-llvm -c "${@:2}" -o a.bc
  llc -stop-before="$1" a.bc -o a.mir
}

# The resumed compile produces the same code as a direct compile.
assert_resumes() {
  stop_before "$@"
  # CodeView records the output's name.
  mirctl llc -start-before="$1" -filetype=obj a.mir -o - >resumed.o
  llc -filetype=obj a.bc -o - >direct.o
  cmp direct.o resumed.o
}

# Checks that llc would fail or produce different code, then prints mirctl's error.
assert_rejected() {
  stop_before "$@"
  llc -filetype=obj a.bc -o direct.o
  if llc -start-before="$1" -filetype=obj a.mir -o resumed.o 2>/dev/null; then not cmp -s direct.o resumed.o; fi
  not mirctl llc -start-before="$1" -filetype=obj a.mir -o rejected.o 2>&1
  test ! -e rejected.o
}
