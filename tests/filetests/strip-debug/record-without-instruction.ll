; RUN: not mirctl strip-debug %s 2>&1 | FileCheck %s
; RUN: (echo "; ModuleID = 'm'"; grep -v '^;' %s) > %t.ll
; RUN: not mirctl strip-debug %t.ll 2>&1 | FileCheck %s
; A debug record attaches to the next instruction. It is rejected without one, even in IR with llc's formatting.
; CHECK: :1: error: expected an instruction after the debug record, found `}`

define void @f(i32 %a) {
    #dbg_value(i32 %a, !0, !DIExpression(), !0)
}

!0 = !{}
