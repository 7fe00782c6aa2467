; RUN: -mtriple=thumbv7a-linux-gnueabihf
define void @f(i32 %a) {
  call void asm "", "Z"(i32 %a)
  ret void
}
; ---
define void @f() {
  call void @llvm.arm.dmb(i32 15)
  ret void
}
; ---
define ghccc void @f() {
  ret void
}
; ---
define void @f() "target-cpu"="arm7tdmi" {
  ret void
}
; ---
define void @f() "target-features"="+execute-only" {
  ret void
}
; ---
@a = external global i32
@b = external global i32
@d = global i32 sub (i32 ptrtoint (ptr @a to i32), i32 ptrtoint (ptr @b to i32))
