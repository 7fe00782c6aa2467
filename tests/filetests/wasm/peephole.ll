; RUN: -mtriple=wasm32
; FIRES: peephole.eqz-folded-into-branches
; FIRES: peephole.eqz-folded-into-selects
; FIRES: peephole.shift-masks-dropped
; FIRES: peephole.rotations-reversed
declare void @take(i32)

define void @eqz_folds_into_a_branch(i32 %x) {
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %a, label %b
a:
  call void @take(i32 1)
  ret void
b:
  call void @take(i32 2)
  ret void
}

define float @eqz_folds_into_a_select(i32 %x, float %a, float %b) {
  %zero = icmp eq i32 %x, 0
  %r = select i1 %zero, float %a, float %b
  ret float %r
}

define i32 @full_mask_goes_and_a_narrow_one_stays(i32 %x, i32 %n) {
  %full = and i32 %n, 31
  %narrow = and i32 %n, 15
  %a = shl i32 %x, %full
  %r = lshr i32 %a, %narrow
  ret i32 %r
}

define i64 @rotates_left(i64 %x, i64 %n) {
  %r = call i64 @llvm.fshl.i64(i64 %x, i64 %x, i64 %n)
  ret i64 %r
}
