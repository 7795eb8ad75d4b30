// RUN: clang --target=x86_64-linux-gnu -O2 -fPIC -mcmodel=large -emit-llvm -c %s -o %t.bc
// RUN: llc -relocation-model=pic -stop-after=x86-isel %t.bc -o %t.mir
// RUN: not mirctl llc -relocation-model=pic -start-after=x86-isel %t.mir -o %t.s 2>&1 | FileCheck %s
// RUN: llc -relocation-model=pic -stop-after=finalize-isel %t.bc -o %t.mir
// RUN: mirctl llc -relocation-model=pic -start-after=finalize-isel %t.mir -o - | grep -q _GLOBAL_OFFSET_TABLE_
// CHECK: cannot compile `load` from MIR: {{.*}} the address of its GOT
int table[100000];
int load(int index) { return table[index]; }
