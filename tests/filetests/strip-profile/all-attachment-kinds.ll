; RUN: mirctl strip-profile %s | opt -S | FileCheck %s --implicit-check-not='!prof' --implicit-check-not=branch_weights
; Profile attachments are removed from globals, functions and instructions. Other attachments are kept.
; CHECK: @count = global i32 0{{$}}
; CHECK: define i32 @choose(i1 %c) {
; CHECK: br i1 %c, label %yes, label %no, !unpredictable
; CHECK: select i1 %c, i32 1, i32 2{{$}}

@count = global i32 0, !prof !0

define i32 @choose(i1 %c) !prof !0 {
  br i1 %c, label %yes, label %no, !prof !1, !unpredictable !2
yes:
  %v = select i1 %c, i32 1, i32 2, !prof !1
  ret i32 %v
no:
  ret i32 0
}

!0 = !{!"function_entry_count", i64 900}
!1 = !{!"branch_weights", i32 880, i32 20}
!2 = !{}
