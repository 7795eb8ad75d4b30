// LLVM removes the debug values before the greedy allocator, and emits them again in the rewriter.
// RUN: for target in x86_64-linux-gnu aarch64-linux-gnu; do
// RUN:   clang --target=$target -O2 -g -emit-llvm -c %s -o input.bc
// RUN:   llc -stop-before=livedebugvars input.bc -o before.mir
// RUN:   llc -stop-after=greedy input.bc -o allocated.mir
// RUN:   llc -stop-after=virtregrewriter input.bc -o rewritten.mir
// RUN:   not grep DBG_ allocated.mir
// RUN:   mirctl compare before.mir allocated.mir | FileCheck %s
// RUN:   mirctl compare allocated.mir rewritten.mir | FileCheck %s
// RUN:   mirctl compare --json before.mir allocated.mir | FileCheck %s --check-prefix=JSON
// RUN:   mirctl compare before.mir rewritten.mir | FileCheck %s --check-prefix=CHECKED --implicit-check-not=NOTE
// CHECK: NOTE: debug values not checked in 1 function
// CHECK-NEXT: PASS
// JSON: "debug_values_not_checked":["sum_values"]
// CHECKED: PASS

// A stack slot's variable is still checked there, and so is every variable at other stages.
// RUN:   sed -E "s/(debug-info-[a-z]+: )'[^']*'/\1''/g" allocated.mir >edited.mir
// RUN:   not mirctl compare before.mir edited.mir | FileCheck %s --check-prefix=SLOT
// RUN:   for stage in before rewritten; do
// RUN:     grep -v DBG_ $stage.mir | not mirctl compare before.mir - | FileCheck %s --check-prefix=VALUE
// RUN:   done
// RUN: done
// SLOT: variable buffer
// SLOT: FAIL: 0 lines and 1 variable lost
// VALUE: variable offset
int fill(int *);

int sum_values(int offset) {
  int buffer[8];
  return fill(buffer) * offset;
}
