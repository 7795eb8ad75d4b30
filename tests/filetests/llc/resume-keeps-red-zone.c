// Plain llc materialises the constant with a push and a pop, which overwrite `values`.
// RUN: source %S/Inputs/resume.sh
// RUN: assert_resumes branch-folder --target=x86_64-linux-gnu -Oz %s
// RUN: llc -start-before=branch-folder a.mir -o - | grep pushq
// RUN: not mirctl llc -enable-machine-outliner -start-before=branch-folder a.mir -o - 2>&1 | grep '`f` .* red zone'
long f(long index) {
  volatile long values[4] = {11, 12, 13, 14};
  long constant = -7;
  __asm__ volatile("" : "+r"(constant));
  return values[index] + constant;
}
