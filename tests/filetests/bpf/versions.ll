; What each version of the instruction set adds.
; RUN: -mtriple=bpfel -mcpu=v1 -O2 -filetype=asm -o -
; RUN: -mtriple=bpfel -mcpu=v2 -mattr=+alu32 -O2 -filetype=asm -o -
; RUN: -mtriple=bpfeb -O2 -filetype=asm -o -
; RUN: -mtriple=bpfel -mcpu=v4 -O2 -filetype=asm -o -
; BRIEF
define i64 @less(i32 %a, i32 %b, ptr %p) {
  %is = icmp slt i32 %a, %b
  br i1 %is, label %then, label %else
then:
  %byte = load i8, ptr %p
  %wide = sext i8 %byte to i64
  ret i64 %wide
else:
  store i32 -5, ptr %p
  %half = trunc i32 %a to i16
  %swapped = call i16 @llvm.bswap.i16(i16 %half)
  %result = zext i16 %swapped to i64
  ret i64 %result
}

define i64 @atomics(ptr %p, i64 %a) {
  %unused = atomicrmw add ptr %p, i64 %a seq_cst
  store atomic i64 %a, ptr %p release, align 8
  %pair = cmpxchg ptr %p, i64 1, i64 %a seq_cst seq_cst
  %old = extractvalue { i64, i1 } %pair, 0
  ret i64 %old
}
