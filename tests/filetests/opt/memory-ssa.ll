; RUN: --mtriple=thumbv7a-linux-gnueabihf --run-pass=memory-ssa
; The walker passes the phi.
define i32 @f(ptr noalias %p, ptr %q, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %side, label %join
side:
  store i32 2, ptr %q
  br label %join
join:
  %v = load i32, ptr %p
  ret i32 %v
}
; ---
; It stops at the phi if one side may alias.
define i32 @f(ptr %p, ptr %q, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %side, label %join
side:
  store i32 2, ptr %q
  br label %join
join:
  %v = load i32, ptr %p
  ret i32 %v
}
; ---
; The two addresses are apart in one iteration, and equal across the back edge.
define void @f(ptr %a, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %here = getelementptr i32, ptr %a, i32 %i
  %ahead = getelementptr i32, ptr %here, i32 1
  %v = load i32, ptr %here
  store i32 %v, ptr %ahead
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
