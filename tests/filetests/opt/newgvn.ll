; RUN: --mtriple=thumbv7a-linux-gnueabihf --run-pass=newgvn
; The survivor loses the flag that only it had.
; FIRES: newgvn.values
define i32 @f(i32 %a, i32 %b) {
  %x = add nsw i32 %a, %b
  %y = add i32 %b, %a
  %r = mul i32 %x, %y
  ret i32 %r
}
; ---
; A store to another object leaves the load's value.
; FIRES: newgvn.values
define i32 @f(ptr %p, ptr noalias %q) {
  %a = load i32, ptr %p
  store i32 0, ptr %q
  %b = load i32, ptr %p
  %r = add i32 %a, %b
  ret i32 %r
}
; ---
; The store may alias.
; HOLDS: newgvn.values
define i32 @f(ptr %p, ptr %q) {
  %a = load i32, ptr %p
  store i32 0, ptr %q
  %b = load i32, ptr %p
  %r = add i32 %a, %b
  ret i32 %r
}
; ---
; Volatile loads stay.
; HOLDS: newgvn.values
define i32 @f(ptr %p, ptr noalias %q) {
  %a = load volatile i32, ptr %p
  %b = load volatile i32, ptr %p
  %r = add i32 %a, %b
  ret i32 %r
}
; ---
; An acquire shows what other threads wrote.
; HOLDS: newgvn.values
define i32 @f(ptr %p, ptr noalias %q) {
  %a = load i32, ptr %p
  %flag = load atomic i32, ptr %q acquire, align 4
  %b = load i32, ptr %p
  %r = add i32 %a, %b
  ret i32 %r
}
; ---
; So does a fence.
; HOLDS: newgvn.values
define i32 @f(ptr %p, ptr noalias %q) {
  %a = load i32, ptr %p
  fence seq_cst
  %b = load i32, ptr %p
  %r = add i32 %a, %b
  ret i32 %r
}
; ---
; A release fence shows nothing.
; FIRES: newgvn.values
define i32 @f(ptr %p, ptr noalias %q) {
  %a = load i32, ptr %p
  fence release
  %b = load i32, ptr %p
  %r = add i32 %a, %b
  ret i32 %r
}
; ---
; A plain load supplies no atomic one.
; HOLDS: newgvn.values
define i32 @f(ptr %p) {
  %a = load i32, ptr %p
  %b = load atomic i32, ptr %p monotonic, align 4
  %r = add i32 %a, %b
  ret i32 %r
}
; ---
; Twin counters are one.
; FIRES: newgvn.values
define i32 @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = phi i32 [ 0, %entry ], [ %k, %loop ]
  %k = add i32 %j, 1
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  %r = sub i32 %next, %k
  ret i32 %r
}
; ---
; The product is known on each edge.
; FIRES: newgvn.phi-of-ops
define i32 @f(i1 %c) {
entry:
  br i1 %c, label %a, label %join
a:
  br label %join
join:
  %x = phi i32 [ 3, %a ], [ 5, %entry ]
  %r = mul i32 %x, 7
  ret i32 %r
}
; ---
; No arithmetic is added.
; HOLDS: newgvn.phi-of-ops
define i32 @f(i1 %c, i32 %y) {
entry:
  br i1 %c, label %a, label %join
a:
  br label %join
join:
  %x = phi i32 [ 3, %a ], [ %y, %entry ]
  %r = mul i32 %x, 7
  ret i32 %r
}
