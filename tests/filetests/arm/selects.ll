; RUN: -mtriple=armv7a-none-eabihf -mattr=-neon
; RUN: -mtriple=thumbv7a-none-eabihf -mattr=-neon
; FIRES: peephole.selects-folded
define i32 @true_arm(i32 %a, i32 %b, i32 %c, ptr %p) {
  %x = xor i32 %a, %b
  %t = icmp slt i32 %c, 9
  %r = select i1 %t, i32 %x, i32 %a
  ret i32 %r
}
; ---
; FIRES: peephole.selects-folded
define i32 @false_arm(i32 %a, i32 %b, i32 %c, ptr %p) {
  %x = xor i32 %a, %b
  %t = icmp slt i32 %c, 9
  %r = select i1 %t, i32 %a, i32 %x
  ret i32 %r
}
; ---
; FIRES: peephole.selects-folded
define i32 @load(i32 %a, i32 %b, i32 %c, ptr %p) {
  %x = load i32, ptr %p
  %t = icmp slt i32 %c, 9
  %r = select i1 %t, i32 %x, i32 %a
  ret i32 %r
}
; ---
; HOLDS: peephole.selects-folded
define i32 @second_use(i32 %a, i32 %b, i32 %c, ptr %p) {
  %x = xor i32 %a, %b
  store i32 %x, ptr %p
  %t = icmp slt i32 %c, 9
  %r = select i1 %t, i32 %x, i32 %c
  ret i32 %r
}
; ---
; HOLDS: peephole.selects-folded
define i32 @volatile_load(i32 %a, i32 %b, i32 %c, ptr %p) {
  %x = load volatile i32, ptr %p
  %t = icmp slt i32 %c, 9
  %r = select i1 %t, i32 %x, i32 %a
  ret i32 %r
}
; ---
; HOLDS: peephole.selects-folded
define i32 @store_after_load(i32 %a, i32 %b, i32 %c, ptr %p) {
  %x = load i32, ptr %p
  store i32 %b, ptr %p
  %t = icmp slt i32 %c, 9
  %r = select i1 %t, i32 %x, i32 %a
  ret i32 %r
}
; ---
; The definition has a tied input.
; HOLDS: peephole.selects-folded
define i32 @tied_definition(i32 %a, i32 %b, i32 %c, ptr %p) {
  %x = and i32 %a, -268435201
  %t = icmp slt i32 %c, 9
  %r = select i1 %t, i32 %x, i32 %b
  ret i32 %r
}
