// RUN: build() { clang --target=aarch64-linux -O2 "$@" -c -emit-llvm %s -o - | llc -stop-before=branch-folder; }
// RUN: diff <(build -g | mirctl strip-debug - | grep -v '^  !' | sed 's/![0-9]*/!/g') \
// RUN:      <(build -g0 | grep -v '^  !' | sed 's/![0-9]*/!/g')
// The two outputs differ only in the module flags that -g adds, such as "Dwarf Version".
int sum(const int *values, int count) {
  int total = 0;
  for (int i = 0; i < count && values[i]; i++) total += values[i];
  return total;
}
