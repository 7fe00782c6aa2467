; RUN: -mtriple=hexagon-unknown-linux-musl
; Only a long copy of whole, aligned doublewords goes to the quick helper.
; BRIEF
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)

define void @whole(ptr %to, ptr %from) nounwind {
  call void @llvm.memcpy.p0.p0.i32(ptr align 8 %to, ptr align 8 %from, i32 1024, i1 false)
  ret void
}

define void @ragged(ptr %to, ptr %from) nounwind {
  call void @llvm.memcpy.p0.p0.i32(ptr align 8 %to, ptr align 8 %from, i32 1028, i1 false)
  ret void
}
