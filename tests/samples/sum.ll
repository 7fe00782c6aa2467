; A counted loop over an array.

define i32 @sum(ptr %values, i32 %count) nounwind {
entry:
  %empty = icmp eq i32 %count, 0
  br i1 %empty, label %done, label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 0, %entry ], [ %added, %loop ]
  %at = getelementptr inbounds i32, ptr %values, i32 %i
  %value = load i32, ptr %at, align 4
  %added = add i32 %total, %value
  %next = add nuw i32 %i, 1
  %more = icmp ne i32 %next, %count
  br i1 %more, label %loop, label %done
done:
  %result = phi i32 [ 0, %entry ], [ %added, %loop ]
  ret i32 %result
}
