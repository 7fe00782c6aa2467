; RUN: -mtriple=riscv32 --stop-after=read
define void @tags(ptr %p) {
  %int = load i32, ptr %p, align 1, !tbaa !4
  %member = load volatile i32, ptr %p, !tbaa !6
  %same_type = load i32, ptr %p, !tbaa !8, !invariant.load !{}
  %char = load i8, ptr %p, !tbaa !3
  %other_root = load i32, ptr %p, !tbaa !11
  ret void
}

define i1 @atomics(ptr %p, ptr addrspace(1) %far) {
  %a = load atomic i32, ptr %p monotonic, align 4
  store atomic volatile i32 %a, ptr addrspace(1) %far syncscope("singlethread") release, align 4
  %b = atomicrmw nand ptr %p, i8 1 acq_rel
  %c = cmpxchg weak ptr %p, i64 1, i64 2 release acquire, align 8
  fence syncscope("agent") seq_cst
  call void @llvm.memcpy.p0.p1.i32(ptr align 4 %p, ptr addrspace(1) align 2 %far, i32 8, i1 false)
  call void @llvm.memset.inline.p0.i64(ptr %p, i8 0, i64 8, i1 true)
  %r = extractvalue { i64, i1 } %c, 1
  ret i1 %r
}

!0 = !{!"Simple C/C++ TBAA"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!"pair", !2, i64 0, !2, i64 4}
!6 = !{!5, !2, i64 4}
!7 = !{!"int", !1, i64 0}
!8 = !{!7, !7, i64 0}
!9 = !{!"another language"}
!10 = !{!"int", !9, i64 0}
!11 = !{!10, !10, i64 0}
