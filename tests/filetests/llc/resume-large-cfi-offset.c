// RUN: clang --target=x86_64-linux-gnu -O2 -emit-llvm -c %s -o %t.bc
// RUN: llc %t.bc -o - | FileCheck %s
// RUN: llc -stop-after=prologepilog %t.bc -o %t.mir
// RUN: not mirctl llc -start-after=prologepilog %t.mir -o %t.s 2>&1 | grep 'cannot compile `big_frame` from MIR'
// llc's parser wraps a CFI offset between 2 and 4 GiB to a negative one, with no message, so the unwind table is wrong.
// The resumed compile is rejected.
// CHECK: .cfi_def_cfa_offset 30000000{{[0-9][0-9]}}
void fill(char *);
void big_frame(void) {
  char buffer[3000000000];
  fill(buffer);
}
