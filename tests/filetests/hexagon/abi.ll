; RUN: -mtriple=hexagon-unknown-linux-musl
; A pair starts at an even register, and the one that it skips stays unused.
; BRIEF
define i64 @pairs(i32 %a, i64 %b, i32 %c, i64 %d, i32 %e) nounwind {
  %x = add i64 %b, %d
  %y = sext i32 %e to i64
  %r = sub i64 %x, %y
  ret i64 %r
}
; ---
; More than eight bytes of results go through memory.
; BRIEF
define { i32, i64 } @results({ i32, i64 } %a) nounwind {
  ret { i32, i64 } %a
}
; ---
; The registers that may hold variadic arguments are saved.
; BRIEF
define void @variadic(ptr %list, i32 %a, i64 %b, ...) nounwind {
  call void @llvm.va_start.p0(ptr %list)
  ret void
}
; ---
; A frame past the reach of `allocframe`, and one whose size is not known.
; BRIEF
define void @frames(i32 %n) nounwind {
  %big = alloca [20000 x i8], align 8
  %some = alloca i8, i32 %n
  call void @use(ptr %big, ptr %some)
  ret void
}
declare void @use(ptr, ptr)
; ---
; A byte is exchanged within its word.
; BRIEF
define i8 @exchange(ptr %p, i8 %a, i8 %b) nounwind {
  %x = cmpxchg ptr %p, i8 %a, i8 %b seq_cst seq_cst
  %r = extractvalue { i8, i1 } %x, 0
  ret i8 %r
}
; ---
; Before V67 a product of doubles is a call.
; BRIEF
define double @v66(double %a, double %b) nounwind "target-cpu"="hexagonv66" {
  %r = fmul double %a, %b
  ret double %r
}
; ---
; A function that may unwind describes its frame.
define i32 @unwinds(i32 %a) {
  call void @hit()
  ret i32 %a
}
declare void @hit()
