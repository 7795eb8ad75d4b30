; llc prints these references to deleted values and blocks, and this label of a CFI escape, and cannot parse them.
; RUN: llc -stop-before=branch-folder %s -o input.mir
; RUN: sed -e 's/%ir.first/%ir.<badref>/; s/\(%\)ir.second/\1stack.7/; s/bb.0 (%ir-block.0)/bb.0 (<ir-block badref>)/' \
; RUN:   -e 's/^    RET /    CFI_INSTRUCTION escape <mcsymbol >0x2e, 0x00\n&/' input.mir >edited.mir
; RUN: mirctl fmt edited.mir | llc -x mir -run-pass=none | FileCheck %s
; CHECK: bb.0:
; CHECK: :: (load (s32)){{$}}
; CHECK: :: (store (s32)){{$}}
; CHECK: CFI_INSTRUCTION escape 0x2e, 0x00
target triple = "x86_64-unknown-linux-gnu"

define void @copy(ptr %first, ptr %second) {
  %value = load i32, ptr %first
  store i32 %value, ptr %second
  ret void
}
