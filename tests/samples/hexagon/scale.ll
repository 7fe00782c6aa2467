; A loop that is software-pipelined into one packet.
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
