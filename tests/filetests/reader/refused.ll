; RUN: -mtriple=riscv32 --stop-after=read
define void @f() { invoke void @f() to label %a unwind label %a  a: ret void }
; ---
@f = ifunc void (), ptr @resolver
; ---
@x = global x86_fp80 zeroinitializer
; ---
define void @f(<vscale x 2 x i32> %v) { ret void }
; ---
define void @f() { call void @f() [ "deopt"() ]  ret void }
; ---
@x = global i32 xor (i32 ptrtoint (ptr @x to i32), i32 1)
; ---
@x = global float 0.1
; ---
@x = global [2 x i8] [i8 1]
; ---
@a = alias i8, ptr @a
; ---
@x = global ptr blockaddress(@f, %none)
define void @f() { ret void }
; ---
define void @f(i8 %x) { call i8 @llvm.umin.i8(i8 %x, i16 1)  ret void }
; ---
define void @f(i8 %x) { zext i8 %x to i8  ret void }
; ---
define void @f(ptr %p) { getelementptr { i8 }, ptr %p, i32 0, i32 1  ret void }
; ---
define void @f(i8 %x) { switch i8 %x, label %a [ i8 1, label %a  i8 1, label %a ]  a: ret void }
; ---
define void @f() { a: br label %a }
; ---
define i8 @f() { %x = add i8 %x, 1  ret i8 %x }
; ---
define i8 @f() { a: br label %b  b: %x = phi i8 [ 0, %a ], [ 1, %b ]  ret i8 %x }
; ---
define i8 @f() { call i8 asm "", "r"()  ret i8 0 }
