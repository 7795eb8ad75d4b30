// RUN: source %S/Inputs/resume.sh
// RUN: reject_x86() { assert_rejected "$1" --target=x86_64-linux-gnu "${@:2}" %s; }
// RUN: reject_aarch64() { assert_rejected "$1" --target=aarch64-linux-gnu "${@:2}" %s; }
void use(void *);

#ifdef THUNKS
// RUN: reject_x86 branch-folder -DTHUNKS -mretpoline | grep '`f` .* thunks'
int f(int (*p)(void)) { return p() + 1; }
#endif

#ifdef FLAGS
// RUN: reject_x86 prologepilog -DFLAGS | grep '`f` .* copy the flags'
long f(int i) { volatile long a[4]; a[i] = 1; return __builtin_ia32_readeflags_u64() + a[3]; }
#endif

#ifdef TAGS
// RUN: reject_aarch64 branch-folder -DTAGS -march=armv9-a+memtag -fsanitize=memtag-stack | grep '`f` .* tagged stack'
int f(void) { int a[4], b[8]; use(a); use(b); return a[0]; }
#endif

#ifdef POPS
// RUN: reject_aarch64 prologepilog -DPOPS | grep '`f` .* callee-popped'
__attribute__((swiftasynccall)) void f(long a, long b, long c, long d, long e, long g, long h, long i, long *p) { *p = 0; }
#endif

#ifdef VARIADIC
// RUN: assert_rejected prologepilog --target=aarch64-windows-msvc -DVARIADIC %s | grep '`f` .* variadic'
void f(int n, ...) { __builtin_va_list list; __builtin_va_start(list, n); use(&list); }
#endif

#ifdef SEH
// RUN: assert_rejected branch-folder --target=x86_64-windows-msvc -DSEH %s | grep '`f` .* landing pads'
int f(void) { __try { use(0); } __except (1) { return 1; } return 0; }
#endif

#ifdef NOTE
// RUN: assert_rejected branch-folder --target=x86_64-windows-msvc -DNOTE -g -gcodeview %s | grep '`f` .* annotations'
void f(void) { __annotation(L"note"); }
#endif

#ifdef STREAMING
// RUN: reject_aarch64 finalize-isel -DSTREAMING -march=armv9-a+sme | grep '`f` .* locally streaming'
// RUN: assert_resumes branch-folder --target=aarch64-linux-gnu -march=armv9-a+sme -DSTREAMING %s
__arm_locally_streaming void f(void) { use(0); }
#endif

#ifdef SPLIT
// RUN: reject_x86 prologepilog -DSPLIT -fsplit-stack | grep '`f` .* split stack'
long f(long a, long b, long c, long d, long e, long g, long on_stack) { use(&a); return on_stack; }
#endif

#ifdef REBASED
// RUN: reject_x86 prologepilog -DREBASED | grep '`f` .* base register'
long f(long a, long b, long c, long d, long e, long g, long on_stack) {
  _Alignas(64) char aligned[64];
  char dynamic[a];
  use(aligned), use(dynamic);
  __asm__ volatile("xor %%ebx, %%ebx" : : : "rbx", "memory");
  use(aligned);
  return on_stack;
}
#endif

#ifdef HARDENED
// RUN: reject_x86 branch-folder -DHARDENED -mspeculative-load-hardening | grep '`f` .* temporary labels'
long f(long *p) { use(p); use(p + 1); return *p; }
#endif
