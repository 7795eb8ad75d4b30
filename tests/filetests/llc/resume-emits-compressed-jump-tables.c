// MIR text lacks the entry size of an already compressed jump table. The resume suite covers the ELF form.
// RUN: source %S/Inputs/resume.sh
// RUN: resume_late() { stop_before cfi-fixup --target="$1" %s; grep JumpTableDest8 a.mir; mirctl llc -start-before=cfi-fixup -verify-machineinstrs -filetype=obj a.mir -o a.o; }
// RUN: resume_late arm64-apple-macos
// RUN: llvm-objdump -dr a.o | FileCheck %s
// RUN: resume_late aarch64-linux-gnu
// RUN: llvm-objdump -dr a.o | FileCheck %s
// RUN: stop_before unpack-mi-bundles --target=aarch64-windows-msvc %s
// RUN: mirctl llc -start-before=unpack-mi-bundles -filetype=obj a.mir -o a.o
// RUN: llvm-objdump -dr a.o | FileCheck %s
// CHECK: ldrsw [[OFFSET:x[0-9]+]], {{\[}}[[TABLE:x[0-9]+]], x{{[0-9]+}}, lsl #2]
// CHECK-NEXT: add [[TARGET:x[0-9]+]], [[TABLE]], [[OFFSET]]
// CHECK: br [[TARGET]]
void use(void *);
#define CASE(n) case n: use(p + n); case n + 1: use(p - n);
void f(int x, char *p) { switch (x) { CASE(0) CASE(2) CASE(4) CASE(6) CASE(8) CASE(10) CASE(12) } }
