// Plain llc would both reserve the call frame and push. This callee leaves no scratch register for a memory operand.
// RUN: source %S/Inputs/resume.sh
// RUN: stop_before prologepilog --target=x86_64-linux-gnu %s
// RUN: mirctl llc -verify-machineinstrs -start-before=prologepilog a.mir -o - | FileCheck %s
// CHECK: movq %rdi, [[#LOCAL:]](%rsp)
// CHECK: pushq [[#LOCAL]](%rsp)
// CHECK-NEXT: .cfi_adjust_cfa_offset 8
// CHECK-NEXT: popq 16(%rsp)
// CHECK-NEXT: .cfi_adjust_cfa_offset -8
// CHECK-DAG: movq $8, 8(%rsp)
// CHECK-DAG: movq $7, (%rsp)
// CHECK: callq many
void use(void *);
__attribute__((no_caller_saved_registers)) void many(long, long, long, long, long, long, long, long, long);
long f(long value) {
  use(&value);
  many(1, 2, 3, 4, 5, 6, 7, 8, value);
  return value;
}
