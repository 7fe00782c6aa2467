; RUN: -mtriple=thumbv7a-none-eabihf
; Each access steps its own pointer, and the counter runs down.
; FIRES: loop-strength-reduce.addresses
; FIRES: loop-strength-reduce.countdowns
; FIRES: loop-strength-reduce.variables-removed
define void @copy_words(ptr %p, ptr %q, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %from = getelementptr i32, ptr %p, i32 %i
  %to = getelementptr i32, ptr %q, i32 %i
  %x = load i32, ptr %from
  store i32 %x, ptr %to
  %i.next = add i32 %i, 1
  %stop = icmp eq i32 %i.next, %n
  br i1 %stop, label %done, label %loop
done:
  ret void
}
; ---
; Floating-point accesses have no index, and step by their own size.
; FIRES: loop-strength-reduce.addresses
define void @copy_doubles(ptr %p, ptr %q, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %from = getelementptr double, ptr %p, i32 %i
  %to = getelementptr double, ptr %q, i32 %i
  %x = load double, ptr %from
  store double %x, ptr %to
  %i.next = add i32 %i, 1
  %stop = icmp eq i32 %i.next, %n
  br i1 %stop, label %done, label %loop
done:
  ret void
}
; ---
; So do vector accesses.
; FIRES: loop-strength-reduce.addresses
define void @copy_vectors(ptr %p, ptr %q, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %from = getelementptr <4 x i32>, ptr %p, i32 %i
  %to = getelementptr <4 x i32>, ptr %q, i32 %i
  %x = load <4 x i32>, ptr %from
  store <4 x i32> %x, ptr %to
  %i.next = add i32 %i, 1
  %stop = icmp eq i32 %i.next, %n
  br i1 %stop, label %done, label %loop
done:
  ret void
}
; ---
; A product with the counter becomes a sum.
; FIRES: loop-strength-reduce.multiplications
define void @column(ptr %p, i32 %width, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %row = mul i32 %i, %width
  %at = getelementptr i32, ptr %p, i32 %row
  store i32 0, ptr %at
  %i.next = add i32 %i, 1
  %stop = icmp eq i32 %i.next, %n
  br i1 %stop, label %done, label %loop
done:
  ret void
}
; ---
; Of two counters in step, one is enough.
; FIRES: loop-strength-reduce.limits
; FIRES: loop-strength-reduce.variables-removed
define void @twin_counters(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %j = phi i32 [ 7, %entry ], [ %j.next, %loop ]
  store volatile i32 %j, ptr %p
  %j.next = add i32 %j, 1
  %i.next = add i32 %i, 1
  %stop = icmp eq i32 %i.next, 100
  br i1 %stop, label %done, label %loop
done:
  ret void
}
; ---
; A multiple of the counter is carried instead of the counter.
; FIRES: loop-strength-reduce.values
; FIRES: loop-strength-reduce.multiplications
define void @counter_from_pointer(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %at = phi ptr [ %p, %entry ], [ %at.next, %loop ]
  %at.next = getelementptr i8, ptr %at, i32 1
  %x = load i8, ptr %at
  %twice = mul i32 %i, 12
  call void @use(i32 %twice)
  %i.next = add i32 %i, 1
  %stop = icmp eq i8 %x, 0
  br i1 %stop, label %done, label %loop
done:
  ret void
}
declare void @use(i32)
; ---
; The counter has to stay, and the addressing mode scales it for nothing.
; HOLDS: loop-strength-reduce.loops
define void @counter_is_read(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %at = getelementptr i32, ptr %p, i32 %i
  store i32 %i, ptr %at
  %i.next = add i32 %i, 1
  %stop = icmp eq i32 %i.next, %n
  br i1 %stop, label %done, label %loop
done:
  ret void
}
; ---
; A step of 3 can jump over the limit, so this is no test for equality.
; HOLDS: loop-strength-reduce.countdowns
; HOLDS: loop-strength-reduce.limits
define void @ordered_test(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %at = getelementptr i32, ptr %p, i32 %i
  store i32 0, ptr %at
  %i.next = add i32 %i, 3
  %stop = icmp sge i32 %i.next, %n
  br i1 %stop, label %done, label %loop
done:
  ret void
}
; ---
; The multiple comes round to its last value every four iterations, so it cannot end the loop.
; HOLDS: loop-strength-reduce.limits
define void @multiple_wraps(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %scaled = shl i32 %i, 30
  store volatile i32 %scaled, ptr %p
  %i.next = add i32 %i, 1
  %stop = icmp eq i32 %i.next, %n
  br i1 %stop, label %done, label %loop
done:
  ret void
}
; ---
; A square has no fixed step.
; HOLDS: loop-strength-reduce.loops
define void @not_affine(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %square = mul i32 %i, %i
  %at = getelementptr i32, ptr %p, i32 %square
  store i32 0, ptr %at
  %i.next = add i32 %i, 1
  %stop = icmp eq i32 %i.next, %n
  br i1 %stop, label %done, label %loop
done:
  ret void
}
