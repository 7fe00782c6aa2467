; RUN: -mtriple=powerpc64le-unknown-linux-gnu -mcpu=pwr9 -O3
; A guard, a prologue, a repeated kernel, an epilogue, and the original loop. The store keeps a copy of its pointer.
; FIRES: modulo-schedule.kernels-repeated
define void @poly(ptr noalias %dst, ptr noalias %src, double %k, i64 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %s = getelementptr inbounds double, ptr %src, i64 %i
  %d = getelementptr inbounds double, ptr %dst, i64 %i
  %v = load double, ptr %s
  %a = fmul double %v, %k
  %b = fadd double %a, %v
  store double %b, ptr %d
  %i.next = add nuw i64 %i, 1
  %more = icmp ne i64 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; ---
; A call may change the counter.
; HOLDS: modulo-schedule.pipelined
define void @calls(i64 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  call void @hit()
  %i.next = add nuw i64 %i, 1
  %more = icmp ne i64 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
declare void @hit()
