// RUN: clang --target=aarch64-linux-gnu -O2 -g -fstack-protector-strong -march=armv9-a -emit-llvm -c %s -o %t.bc
// RUN: llc -stop-before=branch-folder %t.bc -o %t.mir
// RUN: mirctl llc -start-before=branch-folder %t.mir -o - | FileCheck %s
// The corrected offset of the array overlaps the guard's, and with SVE the prologue saves x19 without listing it as live.
// CHECK-LABEL: guarded:
// CHECK: __stack_chk_fail
// CHECK-LABEL: variable_length:
// CHECK: x19
void use(void *);
double guarded(double d) { char buffer[320]; use(buffer); return d; }
int variable_length(int n) { char buffer[n]; use(buffer); return n; }
