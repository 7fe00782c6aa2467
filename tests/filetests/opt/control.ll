; RUN: --mtriple=thumbv7a-linux-gnueabihf --run-pass=jump-threading,constant-propagation
; One edge decides the second branch.
; FIRES: jump-threading.edges
declare void @opaque(ptr)
define void @f(i1 %c, ptr %p) {
entry:
  br i1 %c, label %a, label %join
a:
  call void @opaque(ptr null)
  br label %join
join:
  store i32 1, ptr %p
  br i1 %c, label %b, label %exit
b:
  call void @opaque(ptr %p)
  ret void
exit:
  ret void
}
; ---
; Constant data decides a branch.
; FIRES: constant-propagation.branches
@table = constant [2 x i32] [i32 5, i32 6]
define i32 @f() {
  %v = load i32, ptr @table
  %c = icmp eq i32 %v, 5
  br i1 %c, label %a, label %b
a:
  ret i32 1
b:
  ret i32 2
}
