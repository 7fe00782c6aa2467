; RUN: -mtriple=powerpc64le-linux-gnu
; RUN: -mtriple=powerpc64le-linux-gnu -code-model=small
; RUN: -mtriple=powerpc64le-linux-gnu -code-model=large -mcpu=pwr10
; BRIEF
@near = dso_local global i32 0

define i32 @read() nounwind {
  %value = load i32, ptr @near
  ret i32 %value
}
; ---
; BRIEF
@far = dso_local global i32 0

define i32 @with_the_flag_of_clang() nounwind {
  %value = load i32, ptr @far
  ret i32 %value
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"Code Model", i32 4}
