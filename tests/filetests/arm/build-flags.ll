; RUN: -mtriple=thumbv7a-linux-gnueabihf -function-sections -data-sections=false -frame-pointer=all
; RUN: -mtriple=thumbv7a-linux-gnueabihf -march=arm -function-sections=0 -data-sections - -frame-pointer non-leaf -code-model=large
; RUN: -mtriple=thumbv7a-linux-gnueabihf -frame-pointer=none -code-model=small -target-abi=aapcs-linux -verify-machineinstrs
@zero = global i32 0
@number = constant i32 1
@string = private unnamed_addr constant [2 x i8] c"a\00"
@placed = global i32 1, section "own"

define void @leaf() nounwind {
  ret void
}

define void @caller() nounwind {
  call void @leaf()
  ret void
}

define void @has_its_own_rule() nounwind "frame-pointer"="non-leaf" section "code" {
  ret void
}
