; Each peephole hook and each of the target's own optimisations, firing and holding back.
; RUN: -mtriple=bpfel -O2 -filetype=asm -o -
; FIRES: remove-extensions.removed
define i64 @extended_on_both_paths(ptr %p, i32 %a, i64 %which) {
  %is = icmp eq i64 %which, 0
  br i1 %is, label %load, label %add
load:
  %loaded = load i32, ptr %p
  br label %done
add:
  %sum = add i32 %a, 1
  br label %done
done:
  %narrow = phi i32 [ %loaded, %load ], [ %sum, %add ]
  %wide = zext i32 %narrow to i64
  ret i64 %wide
}
; ---
; HOLDS: remove-extensions.removed
define i64 @argument_is_not_extended(i32 %a) {
  %wide = zext i32 %a to i64
  ret i64 %wide
}
; ---
; FIRES: peephole.truncations-removed
define i64 @upper_half_is_shifted_out(i32 %a) {
  %wide = zext i32 %a to i64
  %high = shl i64 %wide, 32
  ret i64 %high
}
; ---
; HOLDS: peephole.truncations-removed
define i64 @one_bit_would_stay(i32 %a) {
  %wide = zext i32 %a to i64
  %high = shl i64 %wide, 31
  ret i64 %high
}
; ---
; FIRES: peephole.operands-commuted
define i64 @second_operand_dies(i64 %a, ptr %p) {
  %b = load i64, ptr %p
  %sum = add i64 %a, %b
  store i64 %a, ptr %p
  ret i64 %sum
}
; ---
; FIRES: bpf-edge-moves.hoisted
; FIRES: bpf-edge-moves.repeats-removed
define i32 @exits_share_a_result(i64 %a, i64 %b, ptr %p) {
  %first = icmp eq i64 %a, 1
  br i1 %first, label %done, label %next
next:
  %second = icmp eq i64 %b, 1
  br i1 %second, label %done, label %last
last:
  %value = load i32, ptr %p
  br label %done
done:
  %result = phi i32 [ 2, %0 ], [ 2, %next ], [ %value, %last ]
  ret i32 %result
}
; ---
; FIRES: bpf-prepare.literals
; FIRES: bpf-prepare.memcmps
@text = private unnamed_addr constant [7 x i8] c"defuse\00"
declare i32 @memcmp(ptr, ptr, i64)
define i32 @no_library(ptr %p) {
  %copy = alloca [7 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr @text, i64 7, i1 false)
  %order = call i32 @memcmp(ptr %copy, ptr %p, i64 2)
  ret i32 %order
}
; ---
; The loader may change a constant that has a name.
; HOLDS: bpf-prepare.literals
@setting = constant i32 7
define void @named_constant(ptr %p) {
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %p, ptr @setting, i64 4, i1 false)
  ret void
}
