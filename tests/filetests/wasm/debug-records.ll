; RUN: -mtriple=wasm32 --stop-after=combine-legal
; Once the mask is gone, neither it nor the sum has the variable's upper bits.
define void @f(i32 %a, i32 %b, ptr %p) {
  %masked = and i32 %a, 4095
    #dbg_value(i32 %masked, !1, !DIExpression(), !9)
  %sum = add i32 %masked, %b
    #dbg_value(i32 %sum, !2, !DIExpression(), !9)
  %low = trunc i32 %sum to i8
    #dbg_value(i8 %low, !3, !DIExpression(), !9)
  store i8 %low, ptr %p
  ret void
}
!1 = !{}
!2 = !{}
!3 = !{}
!9 = !{}
