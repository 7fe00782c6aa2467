; RUN: --mtriple=thumbv7a-linux-gnueabihf --run-pass=licm,loop-unroll
; The load is hoisted, and the sum kept in a value.
; FIRES: licm.hoisted
; FIRES: licm.promoted
; HOLDS: loop-unroll.loops
define void @f(ptr noalias %p, ptr noalias %q, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %a = load i32, ptr %p
  %b = load i32, ptr %q
  %s = add i32 %a, %b
  store i32 %s, ptr %q
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; ---
; After a call that may not return, the load and the division may never run.
; HOLDS: licm.hoisted
; HOLDS: licm.promoted
declare void @may_unwind() memory(none)
define void @f(ptr noalias %p, ptr noalias %q, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @may_unwind()
  %a = load i32, ptr %p
  %d = udiv i32 1, %n
  store i32 %a, ptr %q
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; ---
; Volatile and atomic accesses stay in the loop.
; HOLDS: licm.hoisted
; HOLDS: licm.promoted
define void @f(ptr noalias %p, ptr noalias %q, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %a = load atomic i32, ptr %p monotonic, align 4
  store volatile i32 %a, ptr %q
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; ---
; Three iterations are unrolled.
; FIRES: loop-unroll.loops
define void @f(ptr noalias %p, ptr noalias %q, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %q
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 3
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
