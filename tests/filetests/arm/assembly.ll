; RUN: -mtriple=thumbv7a-linux-gnueabihf
; BRIEF
module asm "one: movs r0, #1; bx lr"
@g = global i32 0

define i64 @operands(i64 %x, ptr %p) {
  %r = call i64 asm "1: adds ${0:Q}, $2\0Aadc ${0:R}, ${0:R}, #0\0Astr $0, $3\0Aldr r3, =$4\0Abne 1b", "=r,0,rI,*m,i,~{r3}"(i64 %x, i32 7, ptr elementtype(i32) %p, ptr @g)
  ret i64 %r
}
; ---
define void @f() { call void asm "frob r0", ""()  ret void }
; ---
define void @f() { call void asm "ldr r0, [r1, #4096]", ""()  ret void }
; ---
define void @f() { call void asm "moveq r0, r1", ""()  ret void }
; ---
define void @f() { call void asm "itt eq; moveq r0, r1", ""()  ret void }
; ---
define void @f() { call void asm ".arm", ""()  ret void }
; ---
define void @f() { call void asm ".byte 1", ""()  ret void }
; ---
define void @f() { call void asm "1: cbz r0, 1b", ""()  ret void }
; ---
define void @f() { call void asm "b 2f", ""()  ret void }
; ---
define void @f() { call void asm ".pushsection .data", ""()  ret void }
; ---
define void @f() "frame-pointer"="all" { call void asm "nop", "~{r7}"()  ret void }
; ---
define void @f() { call void asm "nop", "{r99}"(i32 1)  ret void }
; ---
define void @f(i32 %x) { call void asm "nop", "l,l,l,~{r0},~{r1},~{r2},~{r3},~{r4},~{r5}"(i32 %x, i32 1, i32 2)  ret void }
; ---
module asm ".macro twice"
; ---
module asm "f: nop"
define void @f() { ret void }
; ---
module asm ".bss; .word 1"
; ---
module asm ".rept 1000; .space 1000000; .endr"
