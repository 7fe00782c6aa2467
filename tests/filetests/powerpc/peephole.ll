; RUN: -mtriple=powerpc64le-linux-gnu -mcpu=pwr8
; FIRES: peephole.compares-eliminated
define i64 @record(i64 %a, i64 %b) nounwind {
  %s = sub i64 %a, %b
  %c = icmp sgt i64 %s, 0
  %r = select i1 %c, i64 %s, i64 %b
  ret i64 %r
}
; ---
; HOLDS: peephole.compares-eliminated
define i32 @upper_word_unknown(i32 %a, i32 %b) nounwind {
  %s = sub i32 %a, %b
  %c = icmp sgt i32 %s, 0
  %r = select i1 %c, i32 %s, i32 %b
  ret i32 %r
}
; ---
; Zeros are above the word, so its sign is not that of the register.
; HOLDS: peephole.compares-eliminated
define i32 @sign_of_mask(i32 %a, i32 %b) nounwind {
  %s = shl i32 %a, 3
  %c = icmp sgt i32 %s, 0
  %r = select i1 %c, i32 %s, i32 %b
  ret i32 %r
}
; ---
; FIRES: remove-extensions.sources-extended
define i64 @extends(ptr %p, ptr %q) nounwind {
  %x = load i32, ptr %p
  store i32 %x, ptr %q
  %r = sext i32 %x to i64
  ret i64 %r
}
; ---
; The load can serve only one.
; FIRES: remove-extensions.removed
define i64 @both_ways(ptr %p) nounwind {
  %x = load i32, ptr %p
  %s = sext i32 %x to i64
  %z = zext i32 %x to i64
  %r = mul i64 %s, %z
  ret i64 %r
}
; ---
; FIRES: remove-extensions.removed
define signext i32 @passed_on(i32 signext %a, i32 signext %b) nounwind {
  %r = xor i32 %a, %b
  ret i32 %r
}
; ---
; HOLDS: remove-extensions.removed
define signext i32 @sum(i32 signext %a, i32 signext %b) nounwind {
  %r = add i32 %a, %b
  ret i32 %r
}
; ---
; FIRES: peephole.extensions-reused
define i64 @reuses(i32 %a, ptr %p) nounwind {
  %r = sext i32 %a to i64
  store i32 %a, ptr %p
  ret i64 %r
}
; ---
; FIRES: peephole.loads-folded
define i64 @reversed_load(ptr %p) nounwind {
  %x = load i64, ptr %p
  %r = call i64 @llvm.bswap.i64(i64 %x)
  ret i64 %r
}
; ---
; FIRES: peephole.shifts-cancelled
define zeroext i16 @reversed_half(ptr %p) nounwind {
  %x = load i16, ptr %p
  %r = call i16 @llvm.bswap.i16(i16 %x)
  ret i16 %r
}
; ---
; HOLDS: peephole.loads-folded
define i32 @store_between(ptr %p, ptr %q) nounwind {
  %x = load i32, ptr %p
  store i32 0, ptr %q
  %r = call i32 @llvm.bswap.i32(i32 %x)
  ret i32 %r
}
; ---
; FIRES: peephole.stores-reversed
define void @reversed_store(ptr %p, i32 %x) nounwind {
  %r = call i32 @llvm.bswap.i32(i32 %x)
  store i32 %r, ptr %p
  ret void
}
; ---
; FIRES: peephole.swaps-cancelled
define void @lane_by_lane(ptr %p) nounwind {
  %x = load <4 x i32>, ptr %p, align 4
  %r = add <4 x i32> %x, splat (i32 3)
  store <4 x i32> %r, ptr %p, align 4
  ret void
}
; ---
; HOLDS: peephole.swaps-cancelled
define void @order_matters(ptr %p, <4 x i32> %y) nounwind {
  %x = load <4 x i32>, ptr %p, align 4
  %r = add <4 x i32> %x, %y
  store <4 x i32> %r, ptr %p, align 4
  ret void
}
