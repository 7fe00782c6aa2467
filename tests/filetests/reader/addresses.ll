; RUN: -mtriple=riscv32 --stop-after=read
%pair = type { i8, i64, [3 x i16] }
%packed = type <{ i8, i32 }>
@table = external global [10 x %pair]
@counter = external thread_local global [2 x i32]

define void @offsets(ptr %p, i32 %i, i64 %wide, i8 %narrow) {
  %same = getelementptr %pair, ptr %p, i32 0, i32 0
  %field = getelementptr inbounds %pair, ptr %same, i32 1, i32 2, i32 1
  %unaligned = getelementptr %packed, ptr %p, i32 0, i32 1
  ; The constant is added last, so the sum before it may be out of bounds.
  %mixed = getelementptr inbounds [4 x i32], ptr %p, i32 1, i32 %i
  %rising = getelementptr inbounds nuw %pair, ptr %p, i64 %wide, i32 2, i8 %narrow
  %global = getelementptr %pair, ptr getelementptr (i8, ptr @table, i32 24), i32 %i, i32 1
  %back = getelementptr i32, ptr %p, i8 255
  store i32 0, ptr getelementptr (i8, ptr @counter, i32 4)
  ret void
}

define <2 x ptr> @vectors(ptr %p, <2 x i32> %i) {
  %q = getelementptr %pair, ptr %p, <2 x i32> %i, i32 1
  ret <2 x ptr> %q
}

define i64 @casts(ptr %p, i16 %n) {
  %a = ptrtoint ptr %p to i32
  %b = inttoptr i16 %n to ptr
  store i32 %a, ptr %b
  store i32 sub (i32 ptrtoint (ptr @table to i32), i32 4), ptr inttoptr (i64 4294967312 to ptr)
  %c = ptrtoint ptr %p to i64
  ret i64 %c
}

define void @stack(i16 %n) {
  %fixed = alloca %pair, i32 2
  %empty = alloca {}, align 1
  %sized = alloca i32, i16 %n, align 16
  call void @llvm.lifetime.start.p0(ptr %fixed)
  %member = getelementptr %pair, ptr %fixed, i32 1, i32 1
  store ptr %sized, ptr %member
  call void @llvm.lifetime.end.p0(i64 48, ptr %fixed)
  br label %later
later:
  %each_time = alloca i64
  ret void
}
