// RUN: clang --target=x86_64-linux-gnu -O2 -fsanitize=address -emit-llvm -c %s -o - | llc -stop-before=prologepilog -o %t.mir
// RUN: grep -q 'nomerge CALL' %t.mir
// RUN: mirctl llc -start-before=prologepilog %t.mir -o %t.s
// RUN: FileCheck %s < %t.s
// Every AddressSanitizer check is a nomerge call, a flag that llc prints and cannot parse. The compile must be repaired,
// with the calls left unmerged. It must not end in llc's "unknown machine instruction name".
// CHECK-LABEL: sum:
// CHECK-COUNT-2: callq __asan_report_load8
long sum(long *a, long *b) { return *a + *b; }
