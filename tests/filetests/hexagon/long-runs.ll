; RUN: -mtriple=hexagon-unknown-linux-musl
; Outside a loop, two chains are interleaved only if they are long.
; FIRES: schedule.cycles-saved
define i32 @long(i32 %a0, i32 %b0, i32 %k) nounwind {
  %a1 = mul i32 %a0, %a0
  %a2 = ashr i32 %a1, %k
  %a3 = mul i32 %a2, %a0
  %a4 = ashr i32 %a3, %k
  %a5 = mul i32 %a4, %a0
  %a6 = ashr i32 %a5, %k
  %a7 = mul i32 %a6, %a0
  %a8 = ashr i32 %a7, %k
  %a9 = mul i32 %a8, %a0
  %a10 = ashr i32 %a9, %k
  %a11 = mul i32 %a10, %a0
  %a12 = ashr i32 %a11, %k
  %a13 = mul i32 %a12, %a0
  %a14 = ashr i32 %a13, %k
  %a15 = mul i32 %a14, %a0
  %a16 = ashr i32 %a15, %k
  %b1 = mul i32 %b0, %b0
  %b2 = ashr i32 %b1, %k
  %b3 = mul i32 %b2, %b0
  %b4 = ashr i32 %b3, %k
  %b5 = mul i32 %b4, %b0
  %b6 = ashr i32 %b5, %k
  %b7 = mul i32 %b6, %b0
  %b8 = ashr i32 %b7, %k
  %b9 = mul i32 %b8, %b0
  %b10 = ashr i32 %b9, %k
  %b11 = mul i32 %b10, %b0
  %b12 = ashr i32 %b11, %k
  %b13 = mul i32 %b12, %b0
  %b14 = ashr i32 %b13, %k
  %b15 = mul i32 %b14, %b0
  %b16 = ashr i32 %b15, %k
  %r = xor i32 %a16, %b16
  ret i32 %r
}
; ---
; HOLDS: schedule.cycles-saved
define i32 @short(i32 %a0, i32 %b0, i32 %k) nounwind {
  %a1 = mul i32 %a0, %a0
  %a2 = ashr i32 %a1, %k
  %b1 = mul i32 %b0, %b0
  %b2 = ashr i32 %b1, %k
  %r = xor i32 %a2, %b2
  ret i32 %r
}
