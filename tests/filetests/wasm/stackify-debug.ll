; RUN: -mtriple=wasm32 --stop-after=wasm-reg-stackify
; A moved definition takes its record along, and the variable is unknown until it has run.
; FIRES: wasm-reg-stackify.moved
declare void @take(i32)
define i32 @moved(i32 %a, i32 %b) {
  %m = mul i32 %a, %b
    #dbg_value(i32 %m, !1, !DIExpression(), !9)
  call void @take(i32 %a)
  ret i32 %m
}
!1 = !{}
!2 = !{}
!3 = !{}
!9 = !{}
; ---
; So does a teed one, but a record never passes a later one of its variable.
; FIRES: wasm-reg-stackify.teed
declare void @take(i32)
define i32 @teed(i32 %a, i32 %b) {
  %m = mul i32 %a, %b
    #dbg_value(i32 %m, !1, !DIExpression(), !9)
    #dbg_value(i32 %m, !2, !DIExpression(), !9)
  call void @take(i32 %a)
    #dbg_value(i32 %b, !2, !DIExpression(), !9)
  call void @take(i32 %m)
  ret i32 %m
}
!1 = !{}
!2 = !{}
!3 = !{}
!9 = !{}
; ---
; An inverted comparison no longer is the variable.
define i32 @inverted(i32 %a, i32 %b) {
  %c = icmp ult i32 %a, %b
    #dbg_value(i1 %c, !1, !DIExpression(), !9)
  %w = zext i1 %c to i32
  %r = xor i32 %w, 1
    #dbg_value(i32 %r, !2, !DIExpression(), !9)
  ret i32 %r
}
!1 = !{}
!2 = !{}
!3 = !{}
!9 = !{}
