// Every x87 comparison lacks its implicit $st0, at every stage after the stackifier and also with -simplify-mir.
// RUN: clang --target=x86_64-linux-gnu -O2 -ffp-model=strict -emit-llvm -c %s -o input.bc
// RUN: for flags in -stop-before=prologepilog '-stop-before=branch-folder -simplify-mir' -stop-after=livedebugvalues; do
// RUN:   llc $flags input.bc -o input.mir
// RUN:   not llc -run-pass=none input.mir -o /dev/null
// RUN:   mirctl run -p hoist,fold --check --verify-each input.mir | llc -x mir -run-pass=none | FileCheck %s
// RUN: done
// RUN: mirctl pack input.mir -o input.mirb
// RUN: mirctl fmt input.mirb | FileCheck %s
// CHECK: {{ COM_FIPr .*}}, implicit $st0{{$}}
// CHECK: {{ UCOM_FIPr .*}}, implicit $st0{{$}}
// CHECK: {{ UCOM_FIr .*}}, implicit $st0{{$}}

// The repair follows from the opcode's description, so it covers whichever operand a pass omits.
// RUN: sed -E '/ADD32rr/s/, implicit-def dead \$eflags//' input.mir >edited.mir
// RUN: mirctl fmt edited.mir | FileCheck %s --check-prefix=EDITED
// EDITED: ADD32rr {{.*}}, implicit-def $eflags{{$}}

int is_less(long double left, long double right) { return left < right; }
int is_equal(long double left, long double right) { return left == right; }
long double select_if_equal(long double left, long double right) { return left == right ? left + right : right; }
int add_loaded(volatile int *values) { return values[0] * 3 + values[1] * values[2]; }
