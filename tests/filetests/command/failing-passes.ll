; RUN: -mtriple=riscv32
define i32 @refused(i32 %x) {
  %r = sdiv i32 %x, 3
  ret i32 %r
}
; ---
define i32 @panics(i32 %x) {
  %r = udiv i32 %x, 3
  ret i32 %r
}
; ---
define i32 @broken(i32 %x) {
  %r = urem i32 %x, 3
  ret i32 %r
}
; ---
define i32 @optional(i32 %x) { %r = srem i32 %x, 3 ret i32 %r }
; ---
define void @f() "target-cpu"="trubo" { ret void }
; ---
defuse mir 1 dump
function @f() allocated {
block0:
  ret
}
