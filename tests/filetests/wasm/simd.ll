; RUN: -mtriple=wasm32 -mattr=+simd128
; FIRES: wasm-vector-idioms.found
; FIRES: peephole.loads-folded
define <4 x float> @choice(<4 x float> %a, <4 x float> %b) {
  %less = fcmp ult <4 x float> %a, %b
  %sum = fadd <4 x float> %a, %b
  %r = select <4 x i1> %less, <4 x float> %sum, <4 x float> %b
  ret <4 x float> %r
}

define i16 @matching_bytes(ptr %p, <16 x i8> %bytes) {
  %byte = load i8, ptr %p
  %one = insertelement <16 x i8> poison, i8 %byte, i32 0
  %all = shufflevector <16 x i8> %one, <16 x i8> poison, <16 x i32> zeroinitializer
  %equal = icmp eq <16 x i8> %bytes, %all
  %r = bitcast <16 x i1> %equal to i16
  ret i16 %r
}

define <4 x i32> @widen_and_shift(<8 x i16> %a) {
  %half = shufflevector <8 x i16> %a, <8 x i16> poison, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  %wide = sext <4 x i16> %half to <4 x i32>
  %r = shl <4 x i32> %wide, splat (i32 3)
  ret <4 x i32> %r
}

define i1 @any_below(<2 x i64> %a, <2 x i64> %b) {
  %less = icmp ult <2 x i64> %a, %b
  %r = call i1 @llvm.vector.reduce.or.v2i1(<2 x i1> %less)
  ret i1 %r
}

declare <4 x i32> @llvm.wasm.dot(<8 x i16>, <8 x i16>)
define <4 x i32> @intrinsic(<8 x i16> %a, <8 x i16> %b) {
  %r = call <4 x i32> @llvm.wasm.dot(<8 x i16> %a, <8 x i16> %b)
  ret <4 x i32> %r
}

define <8 x i16> @widening_load(ptr %p) {
  %half = load <8 x i8>, ptr %p
  %r = zext <8 x i8> %half to <8 x i16>
  ret <8 x i16> %r
}
