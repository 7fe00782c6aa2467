; RUN: -mtriple=powerpc64le-linux-gnu -mcpu=pwr8
; RUN: -mtriple=powerpc64le-linux-gnu -mcpu=pwr10
; BRIEF
define i64 @field(i64 %x) nounwind {
  %s = lshr i64 %x, 13
  %m = and i64 %s, 1020
  ret i64 %m
}
; ---
; BRIEF
define i32 @insert(i32 %x, i32 %y) nounwind {
  %c = and i32 %x, -65281
  %s = shl i32 %y, 8
  %m = and i32 %s, 65280
  %r = or i32 %c, %m
  ret i32 %r
}
; ---
; BRIEF
define i64 @constant() nounwind {
  ret i64 1311768465173141112
}
; ---
; BRIEF
define zeroext i1 @less(i64 %a, i64 %b) nounwind {
  %c = icmp slt i64 %a, %b
  ret i1 %c
}
; ---
; BRIEF
define i64 @both(i64 %a, i64 %b, double %x) nounwind {
  %c = icmp ult i64 %a, %b
  %d = fcmp oge double %x, 0.0
  %e = and i1 %c, %d
  %r = select i1 %e, i64 %a, i64 %b
  ret i64 %r
}
; ---
; BRIEF
define i128 @wide(i128 %a, i128 %b) nounwind {
  %r = add i128 %a, %b
  ret i128 %r
}
; ---
; BRIEF
define fp128 @quad(fp128 %a, fp128 %b) nounwind {
  %r = fmul fp128 %a, %b
  ret fp128 %r
}
; ---
; BRIEF
define ppc_fp128 @pair(ppc_fp128 %a) nounwind {
  %r = fneg ppc_fp128 %a
  ret ppc_fp128 %r
}
; ---
; BRIEF
define double @literal(double %a) nounwind {
  %r = fmul double %a, 1.5
  ret double %r
}
; ---
; BRIEF
define i32 @atomic(ptr %p, i32 %x) nounwind {
  %r = atomicrmw add ptr %p, i32 %x seq_cst
  ret i32 %r
}
; ---
; BRIEF
define <8 x i16> @narrow(<4 x i32> %a, <4 x i32> %b) nounwind {
  %j = shufflevector <4 x i32> %a, <4 x i32> %b, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  %r = trunc <8 x i32> %j to <8 x i16>
  ret <8 x i16> %r
}
; ---
; BRIEF
define <4 x i32> @rotate_lanes(<4 x i32> %a) nounwind {
  %r = call <4 x i32> @llvm.fshl.v4i32(<4 x i32> %a, <4 x i32> %a, <4 x i32> splat (i32 7))
  ret <4 x i32> %r
}
; ---
; BRIEF
define <8 x i16> @funnel_lanes(<8 x i16> %a, <8 x i16> %b) nounwind {
  %r = call <8 x i16> @llvm.fshr.v8i16(<8 x i16> %a, <8 x i16> %b, <8 x i16> splat (i16 3))
  ret <8 x i16> %r
}
