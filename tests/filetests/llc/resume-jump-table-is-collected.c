// RUN: clang --target=aarch64-linux-gnu -O2 -emit-llvm -c %s -o %t.bc
// RUN: llc -function-sections -stop-after=aarch64-jump-tables %t.bc -o %t.mir
// RUN: grep -q JumpTableDest %t.mir
// RUN: mirctl llc -function-sections -filetype=obj -start-after=aarch64-jump-tables %t.mir -o %t.o
// RUN: ld.lld --gc-sections %t.o -o %t.exe
// If the two tables shared a section, the linker would keep `unused` and need `missing`.
int missing(int);
__attribute__((noinline)) int present(int n) { static volatile int total; return total += n; }
#define CASE(f, k) case k: return f(k) * (k + 3) + n;
#define CASES(f) switch (n) { CASE(f, 0) CASE(f, 1) CASE(f, 2) CASE(f, 3) CASE(f, 4) CASE(f, 5) CASE(f, 6) CASE(f, 7) \
  CASE(f, 8) CASE(f, 9) CASE(f, 10) CASE(f, 11) CASE(f, 12) CASE(f, 13) CASE(f, 14) } return 0;
int unused(int n) { CASES(missing) }
int _start(int n) { CASES(present) }
