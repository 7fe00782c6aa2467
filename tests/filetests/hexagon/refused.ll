; RUN: -mtriple=hexagon-unknown-linux-musl
define i32 @f(i32 %a) nounwind {
  %r = call i32 @llvm.hexagon.A2.abssat(i32 %a)
  ret i32 %r
}
; ---
define ghccc void @f() nounwind {
  ret void
}
; ---
define void @f() "target-cpu"="hexagonv5" {
  ret void
}
; ---
define i32 @f(ptr %list) nounwind {
  %r = va_arg ptr %list, i32
  ret i32 %r
}
; ---
define void @f(ptr %buffer) nounwind {
  call void @llvm.eh.sjlj.longjmp(ptr %buffer)
  unreachable
}
; ---
define void @f(i64 %a, i64 %b, i64 %c, i32 %d) nounwind {
  musttail call void @f(i64 %a, i64 %b, i64 %c, i32 %d)
  ret void
}
; ---
module asm "nop"
