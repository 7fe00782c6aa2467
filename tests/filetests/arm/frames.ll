; RUN: -mtriple=thumbv7a-none-eabihf -mattr=-neon
; FIRES: share-slots.merged
define void @one_after_the_other() {
  %a = alloca [40 x i8]
  %b = alloca [32 x i8]
  call void @llvm.lifetime.start(ptr %a)
  call void @g(ptr %a)
  call void @llvm.lifetime.end(ptr %a)
  call void @llvm.lifetime.start(ptr %b)
  call void @g(ptr %b)
  call void @llvm.lifetime.end(ptr %b)
  ret void
}
declare void @g(ptr)
; ---
; HOLDS: share-slots.merged
define void @overlapping() {
  %a = alloca [40 x i8]
  %b = alloca [32 x i8]
  call void @llvm.lifetime.start(ptr %a)
  call void @g(ptr %a)
  call void @llvm.lifetime.start(ptr %b)
  call void @g(ptr %b)
  call void @llvm.lifetime.end(ptr %a)
  call void @llvm.lifetime.end(ptr %b)
  ret void
}
declare void @g(ptr)
; ---
; A second return would find the first variable overwritten.
; HOLDS: share-slots.merged
define void @returns_twice() {
  %a = alloca [40 x i8]
  %b = alloca [32 x i8]
  call void @llvm.lifetime.start(ptr %a)
  call void @g(ptr %a)
  call void @llvm.lifetime.end(ptr %a)
  call void @llvm.lifetime.start(ptr %b)
  call void @g(ptr %b)
  call void @llvm.lifetime.end(ptr %b)
  call void @setjmp()
  ret void
}
declare void @g(ptr)
declare void @setjmp() returns_twice
