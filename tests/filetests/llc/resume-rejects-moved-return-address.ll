; The callee needs more stack for arguments than its caller was given.
; RUN: source %S/Inputs/resume.sh
; RUN: assert_rejected branch-folder --target=x86_64-linux-gnu -Xclang -disable-llvm-passes %s | FileCheck %s
; CHECK: cannot compile `f` from MIR: the text does not serialize the return address delta of its tail calls
declare tailcc void @g(i64, i64, i64, i64, i64, i64, i64, i64, i64, i64)

define tailcc void @f(i64 %a) {
  tail call tailcc void @g(i64 %a, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9)
  ret void
}
