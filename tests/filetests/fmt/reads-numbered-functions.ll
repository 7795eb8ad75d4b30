; llc prints an empty name for each function that has only a number.
; RUN: llc -stop-before=branch-folder %s -o input.mir
; RUN: FileCheck %s <input.mir
; RUN: mirctl hoist --check input.mir | cmp - input.mir
; RUN: mirctl pack input.mir -o input.mirb
; RUN: mirctl fmt input.mirb | cmp - input.mir
; RUN: opt -passes=debugify %s | llc -stop-before=branch-folder -o located.mir
; RUN: mirctl compare located.mir located.mir
; CHECK-COUNT-2: name: ''
target triple = "x86_64-unknown-linux-gnu"

define i32 @0() {
  ret i32 0
}

define i32 @1() {
  ret i32 1
}
