; RUN: -mtriple=amdgcn-amd-amdhsa
; A division is correctly rounded unless `!fpmath` allows 2.5 units of error.
; BRIEF
define float @rough(float %a, float %b) {
  %r = fdiv float %a, %b, !fpmath !0
  ret float %r
}

define float @by_constant(float %a) {
  %r = fdiv float %a, 255.0, !fpmath !0
  ret float %r
}

define float @too_strict(float %a, float %b) {
  %r = fdiv float %a, %b, !fpmath !1
  ret float %r
}

!0 = !{float 2.5}
!1 = !{float 0x3FF0000000000000}
