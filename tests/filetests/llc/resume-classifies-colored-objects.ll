; Stack coloring merges %0 into the array %2, and moves that alloca ahead of the scalar %1, which has the same size.
; RUN: llc %s -o direct.s
; RUN: llc -stop-before=prologepilog %s -o a.mir
; RUN: mirctl llc -start-before=prologepilog a.mir -o resumed.s
; RUN: diff direct.s resumed.s
target triple = "x86_64-unknown-linux-gnu"

declare void @use(ptr)

define i64 @f() sspstrong {
entry:
  %0 = alloca i32
  %1 = alloca i64
  %2 = alloca [8 x i8]
  call void @llvm.lifetime.start.p0(ptr %1)
  store i64 0, ptr %1
  call void @use(ptr %1)
  call void @llvm.lifetime.start.p0(ptr %0)
  call void @use(ptr %0)
  call void @llvm.lifetime.end.p0(ptr %0)
  call void @llvm.lifetime.start.p0(ptr %2)
  call void @use(ptr %2)
  call void @llvm.lifetime.end.p0(ptr %2)
  %flag = load i64, ptr %1
  call void @llvm.lifetime.end.p0(ptr %1)
  ret i64 %flag
}
