; RUN: -mtriple=thumbv7a-none-eabihf -mcpu=cortex-a15 -mattr=-neon
; FIRES: machine-licm.hoisted
define i32 @invariant_constant(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %left = phi i32 [ %n, %entry ], [ %left.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %at = phi ptr [ %p, %entry ], [ %at.next, %loop ]
  %x = load i32, ptr %at
  %at.next = getelementptr i8, ptr %at, i32 4
  %y = mul i32 %x, 305419896
  %sum.next = xor i32 %sum, %y
  %left.next = add i32 %left, -1
  %more = icmp ne i32 %left.next, 0
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum.next
}
; ---
; A division may trap, and a store may change what a load reads.
; HOLDS: machine-licm.hoisted
define i32 @may_trap(ptr %p, i32 %n, i32 %k) {
entry:
  br label %loop
loop:
  %left = phi i32 [ %n, %entry ], [ %left.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %at = phi ptr [ %p, %entry ], [ %at.next, %loop ]
  %x = load i32, ptr %at
  %at.next = getelementptr i8, ptr %at, i32 4
  store i32 %x, ptr %p
  %v = load i32, ptr %p
  %q = udiv i32 %n, %k
  %y = add i32 %q, %v
  %sum.next = xor i32 %sum, %y
  %left.next = add i32 %left, -1
  %more = icmp ne i32 %left.next, 0
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum.next
}
; ---
; FIRES: machine-licm.kept-for-pressure
define i32 @no_room(ptr %p, i32 %n, ptr %k) {
entry:
  br label %loop
loop:
  %left = phi i32 [ %n, %entry ], [ %left.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %at = phi ptr [ %p, %entry ], [ %at.next, %loop ]
  %x = load i32, ptr %at
  %at.next = getelementptr i8, ptr %at, i32 4
  %m0 = mul i32 %n, 11
  %s0 = xor i32 %x, %m0
  store volatile i32 %s0, ptr %k
  %m1 = mul i32 %n, 25
  %s1 = xor i32 %x, %m1
  store volatile i32 %s1, ptr %k
  %m2 = mul i32 %n, 47
  %s2 = xor i32 %x, %m2
  store volatile i32 %s2, ptr %k
  %m3 = mul i32 %n, 85
  %s3 = xor i32 %x, %m3
  store volatile i32 %s3, ptr %k
  %m4 = mul i32 %n, 155
  %s4 = xor i32 %x, %m4
  store volatile i32 %s4, ptr %k
  %m5 = mul i32 %n, 289
  %s5 = xor i32 %x, %m5
  store volatile i32 %s5, ptr %k
  %m6 = mul i32 %n, 551
  %s6 = xor i32 %x, %m6
  store volatile i32 %s6, ptr %k
  %m7 = mul i32 %n, 1069
  %s7 = xor i32 %x, %m7
  store volatile i32 %s7, ptr %k
  %m8 = mul i32 %n, 2099
  %s8 = xor i32 %x, %m8
  store volatile i32 %s8, ptr %k
  %m9 = mul i32 %n, 4153
  %s9 = xor i32 %x, %m9
  store volatile i32 %s9, ptr %k
  %m10 = mul i32 %n, 8255
  %s10 = xor i32 %x, %m10
  store volatile i32 %s10, ptr %k
  %m11 = mul i32 %n, 16453
  %s11 = xor i32 %x, %m11
  store volatile i32 %s11, ptr %k
  %sum.next = add i32 %sum, %n
  %left.next = add i32 %left, -1
  %more = icmp ne i32 %left.next, 0
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum.next
}
; ---
; FIRES: fold-increments.folded
define i32 @post_increment(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %left = phi i32 [ %n, %entry ], [ %left.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %at = phi ptr [ %p, %entry ], [ %at.next, %loop ]
  %x = load i32, ptr %at
  %at.next = getelementptr i8, ptr %at, i32 4
  %sum.next = add i32 %sum, %x
  %left.next = add i32 %left, -1
  %more = icmp ne i32 %left.next, 0
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum.next
}
; ---
; HOLDS: fold-increments.folded
define i32 @step_too_long(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %left = phi i32 [ %n, %entry ], [ %left.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %at = phi ptr [ %p, %entry ], [ %at.next, %loop ]
  %x = load i32, ptr %at
  %at.next = getelementptr i8, ptr %at, i32 4096
  %sum.next = add i32 %sum, %x
  %left.next = add i32 %left, -1
  %more = icmp ne i32 %left.next, 0
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum.next
}
; ---
; FIRES: peephole.recurrences-commuted
define i32 @running_choice(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %left = phi i32 [ %n, %entry ], [ %left.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %at = phi ptr [ %p, %entry ], [ %at.next, %loop ]
  %x = load i32, ptr %at
  %at.next = getelementptr i8, ptr %at, i32 4
  %t = icmp ult i32 %x, %n
  store volatile i32 %sum, ptr %p
  %sum.next = select i1 %t, i32 %sum, i32 %x
  %left.next = add i32 %left, -1
  %more = icmp ne i32 %left.next, 0
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum.next
}
; ---
; HOLDS: peephole.recurrences-commuted
define i32 @already_tied(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %left = phi i32 [ %n, %entry ], [ %left.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %at = phi ptr [ %p, %entry ], [ %at.next, %loop ]
  %x = load i32, ptr %at
  %at.next = getelementptr i8, ptr %at, i32 4
  %t = icmp ult i32 %x, %n
  %sum.next = select i1 %t, i32 %x, i32 %sum
  %left.next = add i32 %left, -1
  %more = icmp ne i32 %left.next, 0
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum.next
}
