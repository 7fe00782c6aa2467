; RUN: -mtriple=thumbv7m-none-eabi
; RUN: -mtriple=thumbv7em-none-eabihf -mcpu=cortex-m4
; BRIEF
define i32 @remainder(i32 %a, i32 %b) {
  %r = srem i32 %a, %b
  ret i32 %r
}

define float @single(float %a, float %b) {
  %r = fmul float %a, %b
  ret float %r
}

define double @double(double %a, double %b) {
  %r = fadd double %a, %b
  ret double %r
}

define i32 @fast(i32 %a, i32 %b) {
  %r = mul i32 %a, 305419896
  ret i32 %r
}

define i32 @small(i32 %a, i32 %b) minsize optsize {
  %r = mul i32 %a, 305419896
  ret i32 %r
}
