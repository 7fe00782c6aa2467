; RUN: -mtriple=thumbv7a-linux-gnueabihf
; FIRES: protect-stack.guarded
declare void @fill(ptr, ptr)
define void @text() nounwind ssp {
  %bytes = alloca [8 x i8]
  %number = alloca i32
  call void @fill(ptr %bytes, ptr %number)
  ret void
}
; ---
; HOLDS: protect-stack.guarded
declare void @fill(ptr, ptr)
define void @short_text() nounwind ssp "stack-protector-buffer-size"="9" {
  %bytes = alloca [8 x i8]
  %numbers = alloca [4 x i32]
  call void @fill(ptr %bytes, ptr %numbers)
  ret void
}
define i32 @only_accessed(i32 %x) nounwind sspstrong {
  %number = alloca i32
  store volatile i32 %x, ptr %number
  ret i32 %x
}
