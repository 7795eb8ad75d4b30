; RUN: llc -mtriple=aarch64 < %s | FileCheck %s
; CHECK: add w0, w0, #1
define i32 @f(i32 %x) {
  %y = add i32 %x, 1
  ret i32 %y
}
