; RUN: --mtriple=thumbv7a-linux-gnueabihf --run-pass=early-cse
; The survivor loses the flag that only it had.
; FIRES: early-cse.expressions
define i32 @f(i32 %a, i32 %b) {
  %x = add nsw i32 %a, %b
  %y = add i32 %b, %a
  %r = mul i32 %x, %y
  ret i32 %r
}
; ---
; A store to another object leaves the load's value.
; FIRES: early-cse.loads
define i32 @f(ptr %p, ptr noalias %q) {
  %a = load i32, ptr %p
  store i32 0, ptr %q
  %b = load i32, ptr %p
  %r = add i32 %a, %b
  ret i32 %r
}
; ---
; The store may alias.
; HOLDS: early-cse.loads
define i32 @f(ptr %p, ptr %q) {
  %a = load i32, ptr %p
  store i32 0, ptr %q
  %b = load i32, ptr %p
  %r = add i32 %a, %b
  ret i32 %r
}
; ---
; Volatile loads stay.
; HOLDS: early-cse.loads
define i32 @f(ptr %p, ptr noalias %q) {
  %a = load volatile i32, ptr %p
  %b = load volatile i32, ptr %p
  %r = add i32 %a, %b
  ret i32 %r
}
; ---
; An acquire shows what other threads wrote.
; HOLDS: early-cse.loads
define i32 @f(ptr %p, ptr noalias %q) {
  %a = load i32, ptr %p
  %flag = load atomic i32, ptr %q acquire, align 4
  %b = load i32, ptr %p
  %r = add i32 %a, %b
  ret i32 %r
}
; ---
; So does a fence.
; HOLDS: early-cse.loads
define i32 @f(ptr %p, ptr noalias %q) {
  %a = load i32, ptr %p
  fence seq_cst
  %b = load i32, ptr %p
  %r = add i32 %a, %b
  ret i32 %r
}
; ---
; A release fence shows nothing.
; FIRES: early-cse.loads
define i32 @f(ptr %p, ptr noalias %q) {
  %a = load i32, ptr %p
  fence release
  %b = load i32, ptr %p
  %r = add i32 %a, %b
  ret i32 %r
}
; ---
; A plain load supplies no atomic one.
; HOLDS: early-cse.loads
define i32 @f(ptr %p) {
  %a = load i32, ptr %p
  %b = load atomic i32, ptr %p monotonic, align 4
  %r = add i32 %a, %b
  ret i32 %r
}
; ---
; A branch decides a later comparison.
; FIRES: early-cse.conditions
define i1 @f(i32 %a) {
  %c = icmp slt i32 %a, 5
  br i1 %c, label %yes, label %no
yes:
  %d = icmp sgt i32 %a, 9
  ret i1 %d
no:
  ret i1 true
}
; ---
; Fewer threads may run the second block.
; HOLDS: early-cse.expressions
declare i32 @lanes(i1) convergent nounwind willreturn memory(none)
define i32 @f(i1 %c, i1 %d) {
  %x = call i32 @lanes(i1 %c)
  br i1 %d, label %yes, label %no
yes:
  %y = call i32 @lanes(i1 %c)
  ret i32 %y
no:
  ret i32 %x
}
; ---
; A handler may see the first store.
; HOLDS: early-cse.stores
declare void @may_unwind() memory(none)
define void @f(ptr %p) {
  store i32 1, ptr %p
  call void @may_unwind()
  store i32 2, ptr %p
  ret void
}
