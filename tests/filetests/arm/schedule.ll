; RUN: -mtriple=armv7a-none-eabihf -mcpu=cortex-a9
; An index scaled by 4 is a cycle quicker than one scaled by 8, so the slow load goes first.
; FIRES: schedule.cycles-saved
define i32 @slow_shift_second(ptr %p, i32 %i, i32 %j) {
  %first = getelementptr i32, ptr %p, i32 %i
  %second = getelementptr i64, ptr %p, i32 %j
  %v = load i32, ptr %first
  %w = load i32, ptr %second
  %r = xor i32 %v, %w
  ret i32 %r
}
; ---
; There it stays.
; HOLDS: schedule.cycles-saved
define i32 @slow_shift_first(ptr %p, i32 %i, i32 %j) {
  %first = getelementptr i64, ptr %p, i32 %i
  %second = getelementptr i32, ptr %p, i32 %j
  %v = load i32, ptr %first
  %w = load i32, ptr %second
  %r = xor i32 %v, %w
  ret i32 %r
}
; ---
; A vector load aligned to less than 8 bytes is a cycle slower.
; FIRES: schedule.cycles-saved
define <4 x float> @unaligned_second(ptr %p, ptr %q) {
  %v = load <4 x float>, ptr %p, align 16
  %w = load <4 x float>, ptr %q, align 4
  %r = fadd <4 x float> %v, %w
  ret <4 x float> %r
}
; ---
; It is first already.
; HOLDS: schedule.cycles-saved
define <4 x float> @unaligned_first(ptr %p, ptr %q) {
  %v = load <4 x float>, ptr %p, align 4
  %w = load <4 x float>, ptr %q, align 16
  %r = fadd <4 x float> %v, %w
  ret <4 x float> %r
}
; ---
; A load passes a store to other bytes.
; FIRES: schedule.cycles-saved
define float @other_bytes(ptr %p, ptr %q, float %a) {
  %square = fmul float %a, %a
  store float %square, ptr %p
  %at = getelementptr i8, ptr %p, i32 4
  %x = load float, ptr %at
  %r = fmul float %x, %x
  ret float %r
}
; ---
; It does not pass one that may write what it reads.
; HOLDS: schedule.cycles-saved
define float @same_bytes(ptr %p, ptr %q, float %a) {
  %square = fmul float %a, %a
  store float %square, ptr %p
  %at = getelementptr i8, ptr %q, i32 4
  %x = load float, ptr %at
  %r = fmul float %x, %x
  ret float %r
}
; ---
; Nor do volatile accesses pass each other.
; HOLDS: schedule.cycles-saved
define float @volatile_accesses(ptr %p, ptr %q, float %a) {
  %square = fmul float %a, %a
  store volatile float %square, ptr %p
  %at = getelementptr i8, ptr %p, i32 4
  %x = load volatile float, ptr %at
  %r = fmul float %x, %x
  ret float %r
}
; ---
; Code that is to be small is not ordered for speed.
; HOLDS: schedule.cycles-saved
define float @small_code(ptr %p, ptr %q, float %a) optsize {
  %square = fmul float %a, %a
  store float %square, ptr %p
  %at = getelementptr i8, ptr %p, i32 4
  %x = load float, ptr %at
  %r = fmul float %x, %x
  ret float %r
}
; ---
; The two conditions never overlap, and nothing comes between one and its readers.
; BRIEF
define i32 @conditions(ptr %p, ptr %q, i32 %a, i32 %b) {
  %x = load i32, ptr %p
  %less = icmp slt i32 %x, %a
  %low = select i1 %less, i32 %x, i32 %b
  %y = load i32, ptr %q
  %more = icmp ugt i32 %y, %b
  %high = select i1 %more, i32 %y, i32 %a
  %r = mul i32 %low, %high
  ret i32 %r
}
; ---
; Sixteen bytes need not be loaded before the first is used.
; FIRES: schedule.registers-saved
define i32 @crowded(ptr %p) {
  %p0 = getelementptr i8, ptr %p, i32 0
  %x0 = load i8, ptr %p0
  %p1 = getelementptr i8, ptr %p, i32 1
  %x1 = load i8, ptr %p1
  %p2 = getelementptr i8, ptr %p, i32 2
  %x2 = load i8, ptr %p2
  %p3 = getelementptr i8, ptr %p, i32 3
  %x3 = load i8, ptr %p3
  %p4 = getelementptr i8, ptr %p, i32 4
  %x4 = load i8, ptr %p4
  %p5 = getelementptr i8, ptr %p, i32 5
  %x5 = load i8, ptr %p5
  %p6 = getelementptr i8, ptr %p, i32 6
  %x6 = load i8, ptr %p6
  %p7 = getelementptr i8, ptr %p, i32 7
  %x7 = load i8, ptr %p7
  %p8 = getelementptr i8, ptr %p, i32 8
  %x8 = load i8, ptr %p8
  %p9 = getelementptr i8, ptr %p, i32 9
  %x9 = load i8, ptr %p9
  %p10 = getelementptr i8, ptr %p, i32 10
  %x10 = load i8, ptr %p10
  %p11 = getelementptr i8, ptr %p, i32 11
  %x11 = load i8, ptr %p11
  %p12 = getelementptr i8, ptr %p, i32 12
  %x12 = load i8, ptr %p12
  %p13 = getelementptr i8, ptr %p, i32 13
  %x13 = load i8, ptr %p13
  %p14 = getelementptr i8, ptr %p, i32 14
  %x14 = load i8, ptr %p14
  %p15 = getelementptr i8, ptr %p, i32 15
  %x15 = load i8, ptr %p15
  %s1 = add i8 %x0, %x1
  %s2 = xor i8 %s1, %x2
  %s3 = add i8 %s2, %x3
  %s4 = xor i8 %s3, %x4
  %s5 = add i8 %s4, %x5
  %s6 = xor i8 %s5, %x6
  %s7 = add i8 %s6, %x7
  %s8 = xor i8 %s7, %x8
  %s9 = add i8 %s8, %x9
  %s10 = xor i8 %s9, %x10
  %s11 = add i8 %s10, %x11
  %s12 = xor i8 %s11, %x12
  %s13 = add i8 %s12, %x13
  %s14 = xor i8 %s13, %x14
  %s15 = add i8 %s14, %x15
  %r = zext i8 %s15 to i32
  ret i32 %r
}
; ---
; Unless the program says so.
; HOLDS: schedule.registers-saved
define i32 @crowded_and_ordered(ptr %p) {
  %p0 = getelementptr i8, ptr %p, i32 0
  %x0 = load volatile i8, ptr %p0
  %p1 = getelementptr i8, ptr %p, i32 1
  %x1 = load volatile i8, ptr %p1
  %p2 = getelementptr i8, ptr %p, i32 2
  %x2 = load volatile i8, ptr %p2
  %p3 = getelementptr i8, ptr %p, i32 3
  %x3 = load volatile i8, ptr %p3
  %p4 = getelementptr i8, ptr %p, i32 4
  %x4 = load volatile i8, ptr %p4
  %p5 = getelementptr i8, ptr %p, i32 5
  %x5 = load volatile i8, ptr %p5
  %p6 = getelementptr i8, ptr %p, i32 6
  %x6 = load volatile i8, ptr %p6
  %p7 = getelementptr i8, ptr %p, i32 7
  %x7 = load volatile i8, ptr %p7
  %p8 = getelementptr i8, ptr %p, i32 8
  %x8 = load volatile i8, ptr %p8
  %p9 = getelementptr i8, ptr %p, i32 9
  %x9 = load volatile i8, ptr %p9
  %p10 = getelementptr i8, ptr %p, i32 10
  %x10 = load volatile i8, ptr %p10
  %p11 = getelementptr i8, ptr %p, i32 11
  %x11 = load volatile i8, ptr %p11
  %p12 = getelementptr i8, ptr %p, i32 12
  %x12 = load volatile i8, ptr %p12
  %p13 = getelementptr i8, ptr %p, i32 13
  %x13 = load volatile i8, ptr %p13
  %p14 = getelementptr i8, ptr %p, i32 14
  %x14 = load volatile i8, ptr %p14
  %p15 = getelementptr i8, ptr %p, i32 15
  %x15 = load volatile i8, ptr %p15
  store volatile i8 0, ptr %p
  store volatile i8 %x0, ptr %p
  store volatile i8 %x1, ptr %p
  store volatile i8 %x2, ptr %p
  store volatile i8 %x3, ptr %p
  store volatile i8 %x4, ptr %p
  store volatile i8 %x5, ptr %p
  store volatile i8 %x6, ptr %p
  store volatile i8 %x7, ptr %p
  store volatile i8 %x8, ptr %p
  store volatile i8 %x9, ptr %p
  store volatile i8 %x10, ptr %p
  store volatile i8 %x11, ptr %p
  store volatile i8 %x12, ptr %p
  store volatile i8 %x13, ptr %p
  store volatile i8 %x14, ptr %p
  store volatile i8 %x15, ptr %p
  ret i32 0
}
