; RUN: --mtriple=thumbv7a-linux-gnueabihf --run-pass=sroa,combine,simplify-cfg,dce
; A promoted variable is described after each store, part by part.
define i32 @f(i32 %a) {
  %x = alloca i32
  %pair = alloca [2 x i32]
  store i32 %a, ptr %x
    #dbg_declare(ptr %x, !1, !DIExpression(), !9)
    #dbg_declare(ptr %pair, !2, !DIExpression(), !9)
  %second = getelementptr i32, ptr %pair, i32 1
  store i32 5, ptr %second
  %v = load i32, ptr %x
  ret i32 %v
}
!1 = !{}
!2 = !{}
!3 = !{}
!9 = !{}
; ---
; A record follows a replacement, and keeps no value alive.
define i32 @f(i32 %a) {
  %same = add i32 %a, 0
    #dbg_value(i32 %same, !1, !DIExpression(), !9)
  %dead = mul i32 %a, %a
    #dbg_value(i32 %dead, !2, !DIExpression(), !9)
  ret i32 %same
}
!1 = !{}
!2 = !{}
!3 = !{}
!9 = !{}
; ---
; An assignment in a block that goes away must not leave the old value standing.
declare void @g()
define void @f(i1 %c) {
    #dbg_value(i32 0, !1, !DIExpression(), !9)
  br i1 %c, label %set, label %join
set:
    #dbg_value(i32 1, !1, !DIExpression(), !9)
  br label %join
join:
  call void @g()
  ret void
}
!1 = !{}
!2 = !{}
!3 = !{}
!9 = !{}
