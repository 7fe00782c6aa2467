; RUN: -mtriple=hexagon-unknown-linux-musl
; A wide number becomes an extender.
; FIRES: peephole.immediates-extended
define i32 @extended(i32 %a) nounwind {
  %r = and i32 %a, 123456
  ret i32 %r
}
; ---
; In a loop of one block it stays in a register, which leaves a word free.
; HOLDS: peephole.immediates-extended
define i32 @in_register(i32 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %s = phi i32 [ 1, %entry ], [ %u, %loop ]
  %t = or i32 %s, 123456
  %u = mul i32 %t, %t
  %i.next = add nuw i32 %i, 1
  %more = icmp ult i32 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %u
}
; ---
; A comparison tests a bit, or a byte, of the whole word.
; FIRES: peephole.compares-narrowed
define i32 @narrowed(i32 %a, i8 %b) nounwind {
  %m = and i32 %a, 4096
  %c = icmp eq i32 %m, 0
  %d = icmp ugt i8 %b, 9
  %e = and i1 %c, %d
  %r = select i1 %e, i32 3, i32 4
  ret i32 %r
}
; ---
; Only a test against zero can ignore where the bits are.
; HOLDS: peephole.compares-narrowed
define i32 @not_zero(i32 %a) nounwind {
  %m = and i32 %a, 12
  %c = icmp eq i32 %m, 4
  %r = select i1 %c, i32 3, i32 4
  ret i32 %r
}
; ---
; An arm of a choice is computed under the predicate.
; FIRES: peephole.arms-predicated
define i32 @predicated(i32 %a, i32 %b, i32 %d) nounwind {
  %c = icmp sgt i32 %b, %d
  %s = add i32 %a, %b
  %r = select i1 %c, i32 %s, i32 %a
  ret i32 %r
}
; ---
; A load steps its pointer.
; FIRES: fold-increments.folded
define ptr @stepped(ptr %p, ptr %q) nounwind {
  %v = load i32, ptr %p
  %next = getelementptr i8, ptr %p, i32 28
  store i32 %v, ptr %q
  ret ptr %next
}
; ---
; By at most seven elements.
; HOLDS: fold-increments.folded
define ptr @too_far(ptr %p, ptr %q) nounwind {
  %v = load i32, ptr %p
  %next = getelementptr i8, ptr %p, i32 32
  store i32 %v, ptr %q
  ret ptr %next
}
; ---
; Slots and latencies interleave two chains before registers are assigned, so that they do not share one.
; FIRES: schedule.cycles-saved
define void @interleaved(ptr noalias %p, ptr noalias %q, i32 %k, i32 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %a = load i32, ptr %p
  %b = mul i32 %a, %k
  %c = mul i32 %b, %b
  store i32 %c, ptr %p
  %d = load i32, ptr %q
  %e = mul i32 %d, %k
  %f = mul i32 %e, %e
  store i32 %f, ptr %q
  %i.next = add i32 %i, 1
  %more = icmp ne i32 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
