; RUN: -mtriple=riscv64-unknown-linux-musl
; FIRES: peephole.immediates-folded
define i64 @short_number(i64 %a) {
  %r = xor i64 %a, -2048
  ret i64 %r
}
; ---
; HOLDS: peephole.immediates-folded
define i64 @long_number(i64 %a) {
  %r = xor i64 %a, 2048
  ret i64 %r
}
; ---
; FIRES: riscv.word-forms
define signext i32 @word_product(i32 signext %a, i32 signext %b) {
  %r = mul i32 %a, %b
  ret i32 %r
}
; ---
; The second load fills the wait for the first.
; BRIEF
define i64 @two_loads(ptr %p, ptr %q) {
  %a = load i64, ptr %p
  %x = xor i64 %a, 5
  %b = load i64, ptr %q
  %r = add i64 %x, %b
  ret i64 %r
}
