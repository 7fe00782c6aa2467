; RUN: -mtriple=thumbv7a-none-eabihf
; BRIEF
define <4 x i32> @multiply_add(<4 x i32> %a, <4 x i32> %b, ptr %p) {
  %c = load <4 x i32>, ptr %p, align 16
  %m = mul <4 x i32> %b, %c
  %r = add <4 x i32> %a, %m
  ret <4 x i32> %r
}

define <4 x float> @choose(<4 x float> %a, <4 x float> %b) {
  %t = fcmp olt <4 x float> %a, %b
  %r = select <4 x i1> %t, <4 x float> %a, <4 x float> %b
  ret <4 x float> %r
}

define <4 x i32> @widening_product(<4 x i16> %a, <4 x i16> %b) {
  %x = zext <4 x i16> %a to <4 x i32>
  %y = zext <4 x i16> %b to <4 x i32>
  %r = mul <4 x i32> %x, %y
  ret <4 x i32> %r
}

define i32 @sum_of_long_vector(ptr %p) {
  %v = load <8 x i32>, ptr %p, align 4
  %s = shl <8 x i32> %v, splat (i32 2)
  %r = call i32 @llvm.vector.reduce.add(<8 x i32> %s)
  ret i32 %r
}

define <8 x i8> @interleave(<8 x i8> %a, <8 x i8> %b) {
  %r = shufflevector <8 x i8> %a, <8 x i8> %b, <8 x i32> <i32 0, i32 8, i32 1, i32 9, i32 2, i32 10, i32 3, i32 11>
  ret <8 x i8> %r
}
