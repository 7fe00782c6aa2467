; RUN: -mtriple=wasm32-unknown-wasip1
$group = comdat any
@text = private unnamed_addr constant [3 x i8] c"hi\00"
@pointers = hidden global [3 x ptr] [ptr @text, ptr @host, ptr getelementptr (i8, ptr @elsewhere, i32 4)]
@shared = weak global i32 0, comdat($group)
@elsewhere = external global i32
@second = alias ptr, getelementptr (i8, ptr @pointers, i32 4)
@llvm.used = appending global [1 x ptr] [ptr @pointers], section "llvm.metadata"
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 200, ptr @hook, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 200, ptr @hook, ptr null }]

declare i32 @host(i32) "wasm-import-module"="world" "wasm-import-name"="ask"
declare void @old_style(...) "no-prototype"

define linkonce_odr void @hook() comdat($group) "wasm-export-name"="on_start" {
  ret void
}

define i32 @main() {
  call void @old_style(i64 1)
  call void @host(i32 1, i32 2)
  %r = call i32 @host(i64 1)
  ret i32 %r
}
