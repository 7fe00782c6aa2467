; RUN: -mtriple=wasm32
; BRIEF
@table = external global [9 x i16]
declare void @print(i32, ...)
declare void @by_value(ptr byval([2 x i64]) align 8)

define i32 @only_sums_that_cannot_wrap_fold(ptr %p, i32 %i) {
  %inside = getelementptr inbounds i8, ptr %p, i32 8
  %anywhere = getelementptr i8, ptr %p, i32 12
  %entry = getelementptr inbounds i16, ptr @table, i32 %i
  %a = load i32, ptr %inside
  store i32 %a, ptr %anywhere, align 1
  %b = load i16, ptr %entry
  %r = sext i16 %b to i32
  ret i32 %r
}

define void @arguments_in_the_frame(ptr %p, i128 %wide) {
  call void (i32, ...) @print(i32 1, i32 2, i128 %wide, double 1.5)
  call void @by_value(ptr byval([2 x i64]) align 8 %p)
  ret void
}

define void @dynamic_frame(i32 %n) {
  %p = alloca i8, i32 %n
  store volatile i8 0, ptr %p
  ret void
}
