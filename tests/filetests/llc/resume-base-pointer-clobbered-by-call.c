// RUN: clang --target=x86_64-linux-gnu -O2 -emit-llvm -c %s -o %t.bc
// RUN: llc %t.bc -o - | FileCheck %s
// RUN: llc -stop-before=prologepilog %t.bc -o %t.mir
// RUN: mirctl llc -start-before=prologepilog %t.mir -o %t.s
// RUN: FileCheck %s < %t.s
// A preserve_none callee clobbers %rbx, which is the base pointer here, so the direct compile saves it around the call.
// MIR text does not record this. The resumed compile must save it too.
// CHECK-LABEL: caller:
// CHECK: movq %rsp, %rbx
// CHECK: pushq %rbx
// CHECK: callq callee
// CHECK: popq %rbx
__attribute__((preserve_none)) void callee(void *, void *);
int caller(int n) {
  _Alignas(64) int aligned[16];
  char dynamic[n];
  callee(aligned, dynamic);
  return aligned[0];
}
