// RUN: clang --target=aarch64-linux -O2 -g -S -emit-llvm %s -o %t.ll
// RUN: llc -stop-before=branch-folder %t.ll -o %t.mir
// RUN: llc -run-pass=none %t.mir -o - | mirctl compare %t.mir -
// RUN: awk '/^name:/ { seen = 0 } !/DBG_VALUE \$w0/ || seen++' %t.mir > %t.lost.mir
// RUN: not mirctl compare %t.mir %t.lost.mir | FileCheck %s
// All code from one macro expansion has the same line and column. Dropping one of two such variables must be reported.
// CHECK: declared variable value
// CHECK-NEXT: inlined variable result
// CHECK-NEXT: FAIL: 0 lines and 2 variables lost

int get(void);
void put(int);

#define TWICE(code) code code

void declared(void) { TWICE({ int value = get(); put(value); }) }

static void relay(void) { int result = get(); put(result); }
void inlined(void) { TWICE(relay();) }
