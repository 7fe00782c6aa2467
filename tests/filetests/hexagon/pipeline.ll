; RUN: -mtriple=hexagon-unknown-linux-musl
; A guard, a prologue, a kernel of one packet and an epilogue; one iteration takes the original loop.
; FIRES: modulo-schedule.pipelined
; HOLDS: modulo-schedule.kernels-repeated
define void @scale(ptr noalias %dst, ptr noalias %src, i32 %k, i32 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %s = getelementptr inbounds i32, ptr %src, i32 %i
  %d = getelementptr inbounds i32, ptr %dst, i32 %i
  %v = load i32, ptr %s
  %m = mul i32 %v, %k
  store i32 %m, ptr %d
  %i.next = add nuw i32 %i, 1
  %more = icmp ult i32 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; ---
; Without `noalias` the store may feed the next load.
; HOLDS: modulo-schedule.pipelined
define void @may_alias(ptr %dst, ptr %src, i32 %k, i32 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %s = getelementptr inbounds i32, ptr %src, i32 %i
  %d = getelementptr inbounds i32, ptr %dst, i32 %i
  %v = load i32, ptr %s
  %m = mul i32 %v, %k
  store i32 %m, ptr %d
  %i.next = add nuw i32 %i, 1
  %more = icmp ult i32 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; ---
; A value that outlives the interval repeats the kernel, which has no moves; the original loop runs the remainder.
; FIRES: modulo-schedule.kernels-repeated
define void @long_lived(ptr noalias %dst, ptr noalias %src, i32 %k, i32 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %s = getelementptr inbounds i32, ptr %src, i32 %i
  %d = getelementptr inbounds i32, ptr %dst, i32 %i
  %v = load i32, ptr %s
  %m = mul i32 %v, %k
  %x = call i32 @llvm.smax.i32(i32 %m, i32 %v)
  store i32 %x, ptr %d
  %i.next = add nuw i32 %i, 1
  %more = icmp ult i32 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; ---
; A known count needs no guard, and here no original loop.
; FIRES: modulo-schedule.pipelined
define void @known(ptr noalias %dst, ptr noalias %src, i32 %k, i32 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %s = getelementptr inbounds i32, ptr %src, i32 %i
  %d = getelementptr inbounds i32, ptr %dst, i32 %i
  %v = load i32, ptr %s
  %m = mul i32 %v, %k
  store i32 %m, ptr %d
  %i.next = add nuw i32 %i, 1
  %more = icmp ne i32 %i.next, 100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; ---
; A load runs ahead of the step of its pointer, with an offset to match.
; FIRES: modulo-schedule.pipelined
define void @in_place(ptr %a, i32 %k, i32 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %s = getelementptr inbounds i32, ptr %a, i32 %i
  %d = getelementptr inbounds i32, ptr %s, i32 0
  %v = load i32, ptr %s
  %m = mul i32 %v, %k
  %q = mul i32 %m, %m
  store i32 %q, ptr %d
  %i.next = add nuw i32 %i, 1
  %more = icmp ult i32 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; ---
; The next iteration loads what this one stores.
; HOLDS: modulo-schedule.pipelined
define void @next_element(ptr %a, i32 %k, i32 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %s = getelementptr inbounds i32, ptr %a, i32 %i
  %d = getelementptr inbounds i32, ptr %s, i32 1
  %v = load i32, ptr %s
  %m = mul i32 %v, %k
  %q = mul i32 %m, %m
  store i32 %q, ptr %d
  %i.next = add nuw i32 %i, 1
  %more = icmp ult i32 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; ---
; Only the third does.
; FIRES: modulo-schedule.pipelined
define void @third_element(ptr %a, i32 %k, i32 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %s = getelementptr inbounds i32, ptr %a, i32 %i
  %d = getelementptr inbounds i32, ptr %s, i32 3
  %v = load i32, ptr %s
  %m = mul i32 %v, %k
  %q = mul i32 %m, %m
  store i32 %q, ptr %d
  %i.next = add nuw i32 %i, 1
  %more = icmp ult i32 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; ---
; A volatile access keeps its order with the others.
; HOLDS: modulo-schedule.pipelined
define void @in_order(ptr %a, i32 %k, i32 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %s = getelementptr inbounds i32, ptr %a, i32 %i
  %d = getelementptr inbounds i32, ptr %s, i32 0
  %v = load volatile i32, ptr %s
  %m = mul i32 %v, %k
  %q = mul i32 %m, %m
  store i32 %q, ptr %d
  %i.next = add nuw i32 %i, 1
  %more = icmp ult i32 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; ---
; A value used after the loop comes from the last iteration on both ways out.
; FIRES: modulo-schedule.pipelined
define i32 @result(ptr %a, i32 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %t, %loop ]
  %s = getelementptr inbounds i32, ptr %a, i32 %i
  %v = load i32, ptr %s
  %t = add i32 %sum, %v
  %i.next = add nuw i32 %i, 1
  %more = icmp ult i32 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %sum
}
; ---
; The accumulator of an unrolled loop comes last.
; FIRES: reorder-reductions.chains
; FIRES: modulo-schedule.pipelined
define i32 @reduction(ptr %a, i32 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %best = phi i32 [ 0, %entry ], [ %m3, %loop ]
  %s = getelementptr inbounds [4 x i32], ptr %a, i32 %i
  %p0 = getelementptr inbounds i32, ptr %s, i32 0
  %v0 = load i32, ptr %p0
  %m0 = call i32 @llvm.smax.i32(i32 %best, i32 %v0)
  %p1 = getelementptr inbounds i32, ptr %s, i32 1
  %v1 = load i32, ptr %p1
  %m1 = call i32 @llvm.smax.i32(i32 %m0, i32 %v1)
  %p2 = getelementptr inbounds i32, ptr %s, i32 2
  %v2 = load i32, ptr %p2
  %m2 = call i32 @llvm.smax.i32(i32 %m1, i32 %v2)
  %p3 = getelementptr inbounds i32, ptr %s, i32 3
  %v3 = load i32, ptr %p3
  %m3 = call i32 @llvm.smax.i32(i32 %m2, i32 %v3)
  %i.next = add nuw i32 %i, 1
  %more = icmp ult i32 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %m3
}
; ---
; Not if a partial result is needed.
; HOLDS: reorder-reductions.chains
define i32 @partial(ptr %a, i32 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %best = phi i32 [ 0, %entry ], [ %m3, %loop ]
  %s = getelementptr inbounds [4 x i32], ptr %a, i32 %i
  %p0 = getelementptr inbounds i32, ptr %s, i32 0
  %v0 = load i32, ptr %p0
  %m0 = call i32 @llvm.smax.i32(i32 %best, i32 %v0)
  %p1 = getelementptr inbounds i32, ptr %s, i32 1
  %v1 = load i32, ptr %p1
  %m1 = call i32 @llvm.smax.i32(i32 %m0, i32 %v1)
  %p2 = getelementptr inbounds i32, ptr %s, i32 2
  %v2 = load i32, ptr %p2
  %m2 = call i32 @llvm.smax.i32(i32 %m1, i32 %v2)
  %p3 = getelementptr inbounds i32, ptr %s, i32 3
  %v3 = load i32, ptr %p3
  %m3 = call i32 @llvm.smax.i32(i32 %m2, i32 %v3)
  %i.next = add nuw i32 %i, 1
  %more = icmp ne i32 %i.next, 2
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %m1
}
; ---
; An effect that is no plain access keeps the iterations apart.
; HOLDS: modulo-schedule.pipelined
define void @prefetches(ptr noalias %dst, ptr noalias %src, i32 %k, i32 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %s = getelementptr inbounds i32, ptr %src, i32 %i
  %d = getelementptr inbounds i32, ptr %dst, i32 %i
  %v = load i32, ptr %s
  %m = mul i32 %v, %k
  store i32 %m, ptr %d
  call void @llvm.prefetch.p0(ptr %src, i32 0, i32 3, i32 1)
  %i.next = add nuw i32 %i, 1
  %more = icmp ult i32 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; ---
; A function that is to be small has one copy of its loop.
; HOLDS: modulo-schedule.pipelined
define void @small(ptr noalias %dst, ptr noalias %src, i32 %k, i32 %n) nounwind optsize {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %s = getelementptr inbounds i32, ptr %src, i32 %i
  %d = getelementptr inbounds i32, ptr %dst, i32 %i
  %v = load i32, ptr %s
  %m = mul i32 %v, %k
  store i32 %m, ptr %d
  %i.next = add nuw i32 %i, 1
  %more = icmp ult i32 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; ---
; This loop may run 2^32 times, and the counter would run it once.
; HOLDS: count-loops.converted
define void @whole_range(ptr noalias %dst, ptr noalias %src, i32 %k, i32 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %s = getelementptr inbounds i32, ptr %src, i32 %i
  %d = getelementptr inbounds i32, ptr %dst, i32 %i
  %v = load i32, ptr %s
  %m = mul i32 %v, %k
  store i32 %m, ptr %d
  %i.next = add i32 %i, 1
  %more = icmp ne i32 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
