// RUN: clang --target=aarch64-linux-gnu -O2 -emit-llvm -c %s -o - | llc -stop-after=branch-relaxation -o %t.mir
// RUN: mirctl fold --check %t.mir | llc -x mir -start-after=branch-relaxation -filetype=obj -o %t.o
// RUN: llc -run-pass=branch-folder %t.mir -o %t.llc.mir
// RUN: not llc -start-after=branch-relaxation -filetype=obj %t.llc.mir -o %t.o
// Relaxation has replaced each far TBZ by a TBNZ around a B, and folding must not turn that back.
void probe(int);
extern volatile int v;
void f(int a, int b) {
  if (a & 4) __asm__ volatile(".space 40000"); else v = 2;
  probe(b);
  if (b & 8) __asm__ volatile(".space 40000");
  probe(3);
}
