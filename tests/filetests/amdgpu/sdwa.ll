; RUN: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942
; FIRES: amdgpu-sdwa-peephole.source-selects
define i32 @fields(i32 %a, i32 %b) {
  %lowered = lshr i32 %a, 8
  %byte = and i32 %lowered, 255
  %half = ashr i32 %b, 16
  %r = sub i32 %byte, %half
  ret i32 %r
}
; ---
; FIRES: amdgpu-sdwa-peephole.result-selects
define i32 @top_byte(i32 %a, i32 %b) {
  %difference = sub i32 %a, %b
  %r = shl i32 %difference, 24
  ret i32 %r
}
; ---
; FIRES: amdgpu-sdwa-peephole.preserved
define i32 @upper_half(i32 %a, i32 %b, ptr addrspace(1) %p) {
  %half = load i16, ptr addrspace(1) %p
  %low = zext i16 %half to i32
  %difference = sub i32 %a, %b
  %high = shl i32 %difference, 16
  %r = or i32 %high, %low
  ret i32 %r
}
; ---
; The other operand may have bits in the upper half.
; HOLDS: amdgpu-sdwa-peephole.preserved
define i32 @overlapping(i32 %a, i32 %b, i32 %c) {
  %difference = sub i32 %a, %b
  %high = shl i32 %difference, 16
  %r = or i32 %high, %c
  ret i32 %r
}
; ---
; HOLDS: amdgpu-sdwa-peephole.source-selects
define i32 @no_field(i32 %a, i32 %b) {
  %lowered = lshr i32 %a, 20
  %r = sub i32 %lowered, %b
  ret i32 %r
}
; ---
; The store needs the half in a register of its own.
; HOLDS: amdgpu-sdwa-peephole.source-selects
define i32 @another_user(i32 %a, i32 %b, ptr addrspace(1) %p) {
  %half = lshr i32 %a, 16
  store i32 %half, ptr addrspace(1) %p
  %r = sub i32 %half, %b
  ret i32 %r
}
