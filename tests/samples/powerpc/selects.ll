; Two float selects on one condition share a branch, and the counter drives the loop.
define void @order(ptr %pairs, i64 %count) nounwind {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %first = getelementptr [2 x double], ptr %pairs, i64 %index
  %second = getelementptr double, ptr %first, i64 1
  %a = load double, ptr %first
  %b = load double, ptr %second
  %less = fcmp olt double %a, %b
  %low = select i1 %less, double %a, double %b
  %high = select i1 %less, double %b, double %a
  store double %low, ptr %first
  store double %high, ptr %second
  %next = add i64 %index, 1
  %done = icmp eq i64 %next, %count
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
