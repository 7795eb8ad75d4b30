// RUN: clang --target=x86_64-pc-windows-msvc -O2 -Xclang -cfguard -emit-llvm -c %s -o %t.bc
// RUN: llc %t.bc -o - | FileCheck %s
// RUN: llc -stop-after=CFGuardLongjmp %t.bc -o %t.mir
// RUN: not mirctl llc -start-after=CFGuardLongjmp %t.mir -o %t.s 2>&1 | grep 'cannot compile `guarded` from MIR'
// Control Flow Guard lists the return address of each setjmp in .gljmp, and Windows terminates a process that longjmps
// anywhere else. MIR text keeps the label but not the list. The resumed compile is rejected.
// CHECK: .section .gljmp$y
// CHECK-NEXT: .symidx {{.*}}cfgsj_guarded
__attribute__((returns_twice)) int save_context(void *);
void work(void *);
int guarded(void *context) {
  if (save_context(context))
    return 1;
  work(context);
  return 0;
}
