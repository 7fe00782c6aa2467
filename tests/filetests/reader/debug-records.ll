; RUN: -mtriple=thumbv7a-linux-gnueabihf --stop-after=read
@g = global i32 0
define i32 @f(i32 %a, { i32, i32 } %pair) {
    #dbg_value(i32 %a, !1, !DIExpression(), !9)
  %slot = alloca i64
    #dbg_declare(ptr %slot, !2, !DIExpression(), !9)
    #dbg_value(i32 -1, !3, !DIExpression(DW_OP_plus_uconst, 4, DW_OP_stack_value, DW_OP_LLVM_fragment, 32, 16), !9)
    #dbg_value(ptr @g, !3, !4, !9)
    #dbg_value(double 1.5, !3, !DIExpression(), !9)
    #dbg_value(i32 %later, !3, !DIExpression(DW_OP_LLVM_convert, 32, DW_ATE_signed), !9)
    #dbg_label(!1, !9)
  ; What a record cannot hold still ends the variable's last value.
    #dbg_value(i32 poison, !1, !DIExpression(), !9)
    #dbg_value({ i32, i32 } %pair, !1, !DIExpression(), !9)
    #dbg_value(!DIArgList(i32 %a, i32 1), !1, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_fragment, 0, 8), !9)
    #dbg_value(i32 %a, !1, !DIExpression(DW_OP_LLVM_entry_value, 1), !9)
    #dbg_value(!{}, !1, !DIExpression(), !9)
  store i32 %a, ptr %slot, !DIAssignID !5
  ; With its store, without it, and without any memory.
    #dbg_assign(i32 %a, !2, !DIExpression(DW_OP_LLVM_fragment, 0, 32), !5, ptr %slot, !DIExpression(), !9)
  %later = add i32 %a, 1
    #dbg_assign(i32 %later, !2, !DIExpression(), !6, ptr %slot, !DIExpression(), !9)
    #dbg_assign(i32 %later, !2, !DIExpression(), !6, ptr poison, !DIExpression(), !9)
  ret i32 %later
never:
    #dbg_value(i32 0, !1, !DIExpression(), !9)
  unreachable
}
!1 = !{}
!2 = !{}
!3 = !{}
!9 = !{}
!4 = !DIExpression(DW_OP_deref)
!5 = distinct !DIAssignID()
!6 = distinct !DIAssignID()
; ---
define void @f() {
    #dbg_value(i32 %missing, !1, !DIExpression(), !1)
  ret void
}
!1 = !{}
