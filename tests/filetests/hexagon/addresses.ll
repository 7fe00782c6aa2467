; RUN: -mtriple=hexagon-unknown-linux-musl
; RUN: -mtriple=hexagon-unknown-linux-musl -relocation-model=pic
; A variable of this module, and one of any.
; BRIEF
define i32 @variables(i32 %i) nounwind {
  %p = getelementptr i32, ptr @own, i32 %i
  %a = load i32, ptr %p
  %b = load i32, ptr @g
  %r = add i32 %a, %b
  ret i32 %r
}
@g = external global i32
@own = internal global [8 x i32] zeroinitializer
; ---
; Thread-local variables.
; BRIEF
define i32 @threads() nounwind {
  %a = load i32, ptr @any
  %b = load i32, ptr @early
  %c = load i32, ptr @main
  %x = sub i32 %a, %b
  %r = xor i32 %x, %c
  ret i32 %r
}
@any = external thread_local global i32
@early = external thread_local(initialexec) global i32
@main = thread_local(localexec) global i32 0
; ---
; A jump table.
define void @table(i32 %i, ptr %p) nounwind {
  switch i32 %i, label %none [ i32 0, label %c0 i32 1, label %c1 i32 2, label %c2 i32 3, label %c3 ]
c0:
  store volatile i32 0, ptr %p
  ret void
c1:
  store volatile i32 1, ptr %p
  ret void
c2:
  store volatile i32 2, ptr %p
  ret void
c3:
  store volatile i32 3, ptr %p
  ret void
none:
  unreachable
}
