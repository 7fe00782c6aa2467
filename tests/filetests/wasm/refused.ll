; RUN: -mtriple=wasm32 -filetype=module
define void @f() {
  musttail call void @f()
  ret void
}
; ---
declare <16 x i8> @llvm.wasm.swizzle(<16 x i8>, <16 x i8>)
define <16 x i8> @f(<16 x i8> %a) {
  %r = call <16 x i8> @llvm.wasm.swizzle(<16 x i8> %a, <16 x i8> %a)
  ret <16 x i8> %r
}
; ---
declare i32 @llvm.wasm.memory.atomic.notify(ptr, i32)
define i32 @f(ptr %p) {
  %r = call i32 @llvm.wasm.memory.atomic.notify(ptr %p, i32 1)
  ret i32 %r
}
; ---
declare void @llvm.wasm.throw(i32, ptr)
define void @f(ptr %p) {
  call void @llvm.wasm.throw(i32 0, ptr %p)
  unreachable
}
; ---
define ptr @f() {
  %r = call ptr @llvm.returnaddress(i32 0)
  ret ptr %r
}
; ---
@elsewhere = external global i32
@pointer = global ptr @elsewhere
; ---
define void @with(<4 x i32> %a) "target-features"="+simd128" {
  ret void
}
define void @without() {
  call void @with(<4 x i32> zeroinitializer)
  ret void
}
; ---
!wasm.custom_sections = !{!0}
!0 = !{!"notes", !"text"}
