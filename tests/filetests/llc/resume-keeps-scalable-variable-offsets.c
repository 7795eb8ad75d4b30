// llc locates a scalable variable without the size of the callee-save area, and one in the red zone without the size
// of the locals. The text has neither.
// RUN: clang --target=aarch64-linux-gnu -march=armv9-a -g -fomit-frame-pointer -emit-llvm -c %s -o a.bc
// RUN: llc -aarch64-redzone -stop-before=branch-folder a.bc -o a.mir
// RUN: dump_locations() { "$@" -aarch64-redzone -filetype=obj -o - | llvm-dwarfdump --name=vector --name=in_red_zone -; }
// RUN: dump_locations llc a.bc | FileCheck %s --check-prefixes=CHECK,DIRECT
// RUN: dump_locations mirctl llc -start-before=branch-folder a.mir | FileCheck %s --check-prefixes=CHECK,RESUMED
// DIRECT: (DW_OP_fbreg +16)
// RESUMED: (DW_OP_fbreg +32, DW_OP_lit16, DW_OP_minus)
// CHECK: (DW_OP_fbreg -4)
void use(void *);
double get_real(void);
double f(void) {
  __SVInt32_t vector;
  double real = get_real();
  use(&vector);
  return real;
}
int leaf(void) {
  int in_red_zone = 1;
  return in_red_zone;
}
