; RUN: mirctl strip-debug - < %s | tee %t.ll | FileCheck %s --implicit-check-not=dbg --implicit-check-not=DI
; RUN: FileCheck %s --check-prefix=UNUSED < %t.ll
; RUN: opt -disable-output %t.ll
; RUN: mirctl strip-debug --debugify-only %s | FileCheck %s --check-prefix=KEPT
; Debug intrinsic calls are removed like debug records, with their declaration, its attributes and an empty flag list.
; CHECK: @text = constant [10 x i8] c", !dbg !5;"{{$}}
; CHECK: define void @f(i32 %a) {
; CHECK-NEXT: br label %loop{{$}}
; CHECK: br i1 true, label %loop, label %nested{{$}}
; CHECK: br label %nested, !llvm.loop !0
; CHECK: !0 = distinct !{!0, !1}
; CHECK-NEXT: !1 = !{!"followup", !2}
; CHECK-NEXT: !2 = distinct !{!2, !"hint"}
; UNUSED-NOT: {{attributes|llvm.module.flags}}
; KEPT: DICompileUnit

@text = constant [10 x i8] c", !dbg !5;"

define void @f(i32 %a) !dbg !3 {
  tail call void @llvm.dbg.value(metadata i32 %a, metadata !4,
                                 metadata !DIExpression()), !dbg !5
  br label %loop, !dbg !DILocation(line: 9, scope: !3)
loop:
  br i1 true, label %loop, label %nested, !llvm.loop !6
nested:
  br label %nested, !llvm.loop !7
}

declare void @llvm.dbg.value(metadata, metadata, metadata) #0
attributes #0 = { nounwind }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "old.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocalVariable(name: "a", scope: !3)
!5 = !DILocation(line: 3, scope: !3)
!6 = distinct !{!6, !5, !{!5, !{!5}}}
!7 = distinct !{!7, !{!"followup", !8}, !{!5}}
!8 = distinct !{!8, !5, !"hint"}
