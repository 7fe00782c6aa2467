; RUN: -mtriple=armv7a-none-eabihf -mattr=-neon
; RUN: -mtriple=thumbv7a-none-eabihf -mattr=-neon
; FIRES: peephole.immediates-folded
define i32 @add(i32 %a) {
  %r = add i32 %a, 5570611
  ret i32 %r
}
; ---
; FIRES: peephole.immediates-folded
define i32 @add_negated(i32 %a) {
  %r = add i32 %a, -5570611
  ret i32 %r
}
; ---
; FIRES: peephole.immediates-folded
define i32 @or(i32 %a) {
  %r = or i32 %a, 5570611
  ret i32 %r
}
; ---
; FIRES: peephole.immediates-folded
define i32 @xor(i32 %a) {
  %r = xor i32 %a, 5570611
  ret i32 %r
}
; ---
; HOLDS: peephole.immediates-folded
define i32 @three_parts(i32 %a) {
  %r = add i32 %a, 305419896
  ret i32 %r
}
; ---
; Two subtractions would negate the result.
; HOLDS: peephole.immediates-folded
define i32 @minuend(i32 %a) {
  %r = sub i32 5570611, %a
  ret i32 %r
}
; ---
; Two additions would lose a carry.
; HOLDS: peephole.immediates-folded
define i64 @carry_is_read(i64 %a) {
  %r = add i64 %a, 5570611
  ret i64 %r
}
