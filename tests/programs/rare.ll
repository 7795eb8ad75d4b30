; Forms that no C compiler flag produces: patch points, stack maps, relaxed memory models, unnamed globals.
@0 = global i32 0

declare void @llvm.experimental.stackmap(i64, i32, ...)
declare void @llvm.experimental.patchpoint.void(i64, i32, ptr, i32, ...)
declare void @forwarded(ptr, ...)

define i64 @patched(i64 %a, i64 %b) {
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 1, i32 4, i64 %a)
  call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 2, i32 16, ptr null, i32 1, i64 %a, i64 %b)
  ret i64 %b
}

define i32 @relaxed(ptr %p) {
  %value = load atomic i32, ptr %p syncscope("singlethread") acquire, align 4, !mmra !0
  fence release, !mmra !0
  store i32 %value, ptr @0
  %old = atomicrmw xchg ptr %p, i32 1 monotonic, !noalias.addrspace !1
  ret i32 %value
}

define void @thunk(ptr %this, ...) {
  musttail call void (ptr, ...) @forwarded(ptr %this, ...)
  ret void
}

!0 = !{!"scope", !"local"}
!1 = !{i32 5, i32 6}
