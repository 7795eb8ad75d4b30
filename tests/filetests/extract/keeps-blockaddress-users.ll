; The function references neither user of its block addresses. Without them, its blocks are no longer address-taken.
; RUN: llc -O0 -stop-after=finalize-isel %s -o input.mir
; RUN: mirctl pack input.mir -o input.mirb
; RUN: for input in input.mir input.mirb; do
; RUN:   mirctl extract --function dispatch $input | llc -x mir -run-pass=none | FileCheck %s --implicit-check-not=unrelated
; RUN: done
; CHECK: @table = constant ptr blockaddress(@dispatch, %first)
; CHECK: ret ptr blockaddress(@dispatch, %second)
target triple = "x86_64-unknown-linux-gnu"

@table = constant ptr blockaddress(@dispatch, %first)
@unrelated = constant ptr @dispatch

define i32 @dispatch(ptr %target) {
  indirectbr ptr %target, [label %first, label %second]
first:
  ret i32 1
second:
  ret i32 2
}

define ptr @get_second() {
  ret ptr blockaddress(@dispatch, %second)
}
