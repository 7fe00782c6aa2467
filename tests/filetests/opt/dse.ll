; RUN: --mtriple=thumbv7a-linux-gnueabihf --run-pass=dse
; Overwritten on both paths.
; FIRES: dse.dead
define void @f(ptr %p, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %a, label %b
a:
  store i32 2, ptr %p
  ret void
b:
  store i32 3, ptr %p
  ret void
}
; ---
; Overwritten on one path only.
; HOLDS: dse.dead
define void @f(ptr %p, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %a, label %b
a:
  store i32 2, ptr %p
  ret void
b:
  ret void
}
; ---
; A local dies with the call.
; FIRES: dse.dead
declare void @opaque(ptr)
define void @f() {
  %s = alloca i32
  call void @opaque(ptr %s)
  store i32 1, ptr %s
  ret void
}
; ---
; The end of the fill is overwritten.
; FIRES: dse.shortened
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
define void @f(ptr %p) {
  call void @llvm.memset.p0.i32(ptr align 4 %p, i8 0, i32 32, i1 false)
  %t = getelementptr i8, ptr %p, i32 28
  store i32 7, ptr %t
  ret void
}
; ---
; Two constants become one.
; FIRES: dse.merged
define void @f(ptr %p) {
  store i32 0, ptr %p
  %b = getelementptr i8, ptr %p, i32 1
  store i8 1, ptr %b
  ret void
}
; ---
; The value is there already.
; FIRES: dse.redundant
define void @f(ptr %p) {
  %v = load i32, ptr %p
  store i32 %v, ptr %p
  ret void
}
; ---
; It may be read.
; HOLDS: dse.dead
define void @f(ptr %p, ptr %q) {
  store i32 1, ptr %p
  %v = load i32, ptr %q
  store i32 2, ptr %p
  ret void
}
; ---
; The call may unwind or never return.
; HOLDS: dse.dead
declare void @may_unwind() memory(none)
define void @f(ptr %p, ptr %q) {
  store i32 1, ptr %p
  call void @may_unwind()
  store i32 2, ptr %p
  ret void
}
; ---
; Another thread may read it after the fence.
; HOLDS: dse.dead
define void @f(ptr %p, ptr %q) {
  store i32 1, ptr %p
  fence release
  store i32 2, ptr %p
  ret void
}
; ---
; A volatile store stays.
; HOLDS: dse.dead
define void @f(ptr %p, ptr %q) {
  store volatile i32 1, ptr %p
  store i32 2, ptr %p
  ret void
}
; ---
; An atomic store stays.
; HOLDS: dse.dead
define void @f(ptr %p) {
  store atomic i32 1, ptr %p release, align 4
  store i32 2, ptr %p
  ret void
}
; ---
; The second return of the call reads it.
; HOLDS: dse.dead
declare void @opaque(ptr)
declare i32 @setjmp(ptr) returns_twice
define i32 @f(ptr %p) {
  %s = alloca i32
  %c = call i32 @setjmp(ptr %p)
  %v = load i32, ptr %s
  store i32 1, ptr %s
  call void @opaque(ptr %p)
  ret i32 %v
}
; ---
; One address names another element in each iteration.
; HOLDS: dse.dead
define void @f(ptr %a, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr i32, ptr %a, i32 %i
  store i32 1, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  store i32 2, ptr %p
  ret void
}
; ---
; Freed before anything reads it.
; FIRES: dse.dead
declare void @free(ptr)
define void @f(ptr %p, i32 %i) {
  %q = getelementptr i32, ptr %p, i32 %i
  store i32 1, ptr %q
  call void @free(ptr %p)
  ret void
}
; ---
; Another object is freed, or only on one path, or not by the library.
; HOLDS: dse.dead
declare void @free(ptr)
define void @other(ptr %p, ptr %q) {
  store i32 1, ptr %q
  call void @free(ptr %p)
  ret void
}
define void @sometimes(ptr %p, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %a, label %b
a:
  call void @free(ptr %p)
  ret void
b:
  ret void
}
define void @own(ptr %p) {
  store i32 1, ptr %p
  call void @free(ptr %p) nobuiltin
  ret void
}
