; RUN: llc -stop-before=branch-folder %s -o %t.mir
; RUN: mirctl extract --function user %t.mir -o %t.small.mir
; RUN: not mirctl llc -start-before=branch-folder -filetype=obj %t.small.mir -o %t.o 2>&1 | grep 'cannot compile `owner`'
; extract keeps the IR of @owner for its blockaddress, and no machine code. Resuming after instruction selection then
; crashes llc on the empty function. mirctl rejects the compile and names the function.
target triple = "x86_64-unknown-linux-gnu"

define ptr @user() {
  ret ptr blockaddress(@owner, %target)
}

define i32 @owner(ptr %to) {
  indirectbr ptr %to, [label %target, label %other]
target:
  ret i32 1
other:
  ret i32 2
}
