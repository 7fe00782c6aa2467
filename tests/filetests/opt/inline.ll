; RUN: --mtriple=thumbv7a-linux-gnueabihf --run-pass=inline,simplify-cfg,dead-symbols
; A small function is copied, and then unused.
; FIRES: inline.calls
; FIRES: dead-symbols.removed
define internal i32 @small(i32 %x) {
  %r = add i32 %x, 1
  ret i32 %r
}
define i32 @f(i32 %x) {
  %r = call i32 @small(i32 %x)
  ret i32 %r
}
; ---
; The linker may replace the callee.
; HOLDS: inline.calls
; HOLDS: inline.described-calls
define weak i32 @weak(i32 %x) {
  ret i32 %x
}
define i32 @f(i32 %x) {
  %r = call i32 @weak(i32 %x)
  ret i32 %r
}
; ---
; The callee forbids it.
; HOLDS: inline.calls
; FIRES: inline.described-calls
; HOLDS: dead-symbols.removed
define internal i32 @apart(i32 %x) noinline {
  ret i32 %x
}
define i32 @f(i32 %x) {
  %r = call i32 @apart(i32 %x)
  ret i32 %r
}
; ---
; The call forbids it, even if the callee demands it.
; HOLDS: inline.calls
define internal i32 @small(i32 %x) alwaysinline {
  ret i32 %x
}
define i32 @f(i32 %x) {
  %r = call i32 @small(i32 %x) #0
  %s = call i32 @small(i32 %r) noinline
  ret i32 %s
}
attributes #0 = { noinline }
