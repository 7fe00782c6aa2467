; RUN: -mtriple=powerpc64le-linux-gnu -mcpu=pwr9
; FIRES: count-loops.converted
; FIRES: fold-increments.folded
define void @counted(ptr %p, i64 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = phi ptr [ %p, %entry ], [ %to, %loop ]
  %to = getelementptr i8, ptr %at, i64 8
  store i64 0, ptr %to
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
; ---
; A limit of 0 means 2^32 iterations.
; FIRES: count-loops.converted
define void @narrow(ptr %p, i32 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = phi ptr [ %p, %entry ], [ %to, %loop ]
  %to = getelementptr i8, ptr %at, i64 8
  store i64 0, ptr %to
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
; ---
; FIRES: count-loops.converted
define void @cannot_wrap(ptr %p, i64 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = phi ptr [ %p, %entry ], [ %to, %loop ]
  %to = getelementptr i8, ptr %at, i64 8
  store i64 0, ptr %to
  %next = add nuw i64 %i, 4
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
; ---
; HOLDS: count-loops.converted
define void @may_step_over(ptr %p, i64 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = phi ptr [ %p, %entry ], [ %to, %loop ]
  %to = getelementptr i8, ptr %at, i64 8
  store i64 0, ptr %to
  %next = add i64 %i, 4
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
; ---
; HOLDS: count-loops.converted
define void @calls(ptr %p, i64 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = phi ptr [ %p, %entry ], [ %to, %loop ]
  %to = getelementptr i8, ptr %at, i64 8
  store i64 0, ptr %to
  call void @g()
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
declare void @g()
; ---
; FIRES: schedule.cycles-saved
define void @overlaps(ptr noalias %p, ptr noalias %q, i64 %n) nounwind {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a = getelementptr [2 x double], ptr %p, i64 %i
  %x = load double, ptr %a
  %u = fmul double %x, %x
  %v = fadd double %u, %x
  %b = getelementptr double, ptr %a, i64 1
  %y = load double, ptr %b
  %w = fmul double %y, %y
  %z = fadd double %w, %v
  %c = getelementptr double, ptr %q, i64 %i
  store double %z, ptr %c
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
