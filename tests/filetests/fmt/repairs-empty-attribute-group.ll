; llc prints an empty attribute group for some calls of AddressSanitizer, and cannot parse it.
; RUN: llc -stop-after=finalize-isel %s -o input.mir
; RUN: sed 's/= { cold }/= {  }/' input.mir >empty.mir
; RUN: not llc -run-pass=none empty.mir -o /dev/null
; RUN: mirctl fmt empty.mir | llc -x mir -run-pass=none | FileCheck %s --implicit-check-not=cold
; CHECK: attributes #0 = { nounwind }
; CHECK: CALL64pcrel32
target triple = "x86_64-unknown-linux-gnu"

declare void @callee()

define void @caller() nounwind {
  call void @callee() cold
  ret void
}
