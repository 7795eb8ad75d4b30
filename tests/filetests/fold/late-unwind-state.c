// RUN: clang --target=aarch64-linux-gnu -O2 -fexceptions -emit-llvm -c %s -o %t.bc
// RUN: llc -relocation-model=pic -stop-after=stack-frame-layout %t.bc -o %t.mir
// RUN: mirctl fold --check %t.mir | FileCheck %s
// RUN: llc -run-pass=branch-folder %t.mir -o - | FileCheck %s --check-prefix=LLC
// CFI applies in layout order, so a call that moves below the epilogue would be unwound as if there were no frame.
// CHECK: BL @wait_for
// CHECK: CFI_INSTRUCTION def_cfa_offset 0
// CHECK-NOT: BL @
// LLC: CFI_INSTRUCTION def_cfa_offset 0
// LLC: BL @wait_for
struct pool { unsigned long head, tail, size, busy, limit; int empty, shutdown; };
void lock(struct pool *), unlock(struct pool *), wait_for(struct pool *), wake(struct pool *);
static int is_full(struct pool *p) {
  if (p->size > 1) return p->head == (p->tail + 1) % p->size;
  return p->busy == p->limit || !p->empty;
}
void add(struct pool *p) {
  lock(p);
  while (is_full(p) && !p->shutdown) wait_for(p);
  if (!p->shutdown) { p->empty = 0; p->tail = (p->tail + 1) % p->size; wake(p); }
  unlock(p);
}
