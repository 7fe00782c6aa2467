; RUN: -mtriple=powerpc64le-linux-gnu -mcpu=pwr8 -relocation-model=pic
; RUN: -mtriple=powerpc64le-linux-gnu -mcpu=pwr10 -relocation-model=pic
@local = internal global i64 0
@far = external global i32
@thread = external thread_local global i32
declare void @outside(ptr)

define i64 @reaches(i1 %early, ptr %callee) uwtable {
  br i1 %early, label %quick, label %slow
quick:
  %x = load i64, ptr @local
  ret i64 %x
slow:
  call void @outside(ptr @far)
  call void %callee(ptr @thread)
  ret i64 0
}

define i32 @table(i64 %key) nounwind {
  switch i64 %key, label %other [ i64 0, label %a  i64 1, label %b  i64 2, label %c  i64 3, label %d  i64 4, label %a ]
a:
  ret i32 7
b:
  ret i32 1
c:
  ret i32 9
d:
  ret i32 4
other:
  unreachable
}
