// Reading the flags prints 'POP64r implicit-def dead $esp', which llc cannot parse.
// RUN: clang --target=x86_64-linux-gnu -O2 -emit-llvm -c %s -o - | llc -stop-after=postrapseudos -o %t.mir
// RUN: grep -q 'POP64r implicit-def dead $esp' %t.mir
// RUN: mirctl fmt %t.mir | llc -x mir -run-pass=none -verify-machineinstrs -o - | FileCheck %s
// CHECK: $rax = POP64r implicit-def $rsp, implicit $rsp
unsigned long f(void) { return __builtin_ia32_readeflags_u64(); }
