// llc prints a scalar type of more than 65,535 bits, and parses that size only as a number of bytes.
// RUN: clang --target=aarch64-linux-gnu -march=armv9-a+memtag -fsanitize=memtag-stack -O2 -emit-llvm -c %s -o input.bc
// RUN: llc -stop-after=finalize-isel input.bc -o input.mir
// RUN: not llc -run-pass=none input.mir -o /dev/null
// RUN: mirctl fmt input.mir | llc -x mir -run-pass=none | FileCheck %s
// CHECK: (store (s800000) into
void use(char *);
void tag_large_buffer(void) {
  char buffer[100000];
  use(buffer);
}
