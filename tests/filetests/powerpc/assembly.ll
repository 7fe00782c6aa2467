; RUN: -mtriple=powerpc64le-linux-gnu -mcpu=pwr10
; BRIEF
define i64 @system_call(i64 %number, i64 %first) nounwind {
  %r = call { i64, i64 } asm sideeffect "sc", "={r0},={r3},0,1,~{cr0},~{lr}"(i64 %number, i64 %first)
  %n = extractvalue { i64, i64 } %r, 0
  ret i64 %n
}
; ---
define void @f() { call void asm "li 3, 40000", ""()  ret void }
; ---
define void @f() { call void asm "ld 3, 2(4)", ""()  ret void }
; ---
define void @f() { call void asm "beq 1f; .space 40000; 1:", ""()  ret void }
; ---
define void @f() { call void asm "nop", "{r13}"(i64 1)  ret void }
; ---
module asm "f: nop; nop; nop; .localentry f, . - f"
