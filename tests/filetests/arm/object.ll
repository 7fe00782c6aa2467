; RUN: -mtriple=thumbv7a-linux-gnueabihf -mattr=-neon
; RUN: -mtriple=armv7a-linux-gnueabihf -mattr=-neon -relocation-model=pic
$shared = comdat any
@"odd name" = global i32 5, align 4
@text = private unnamed_addr constant [4 x i8] c"a\22\0A\00"
@table = internal constant [2 x ptr] [ptr @text, ptr getelementptr (i8, ptr @"odd name", i32 2)]
@counter = thread_local global i32 0
@merged = common global i64 0, align 8
@other = alias i32, ptr @"odd name"
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 200, ptr @shared, ptr null }]

declare extern_weak void @optional(ptr, ptr, ptr, double)

define linkonce_odr hidden void @shared() uwtable comdat {
  %buffer = alloca [600 x i8], align 8
  %own = call ptr @llvm.threadlocal.address(ptr @counter)
  call void @optional(ptr %buffer, ptr @table, ptr %own, double 0.1)
  ret void
}
