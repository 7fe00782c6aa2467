; RUN: -mtriple=wasm32
; BRIEF
; In each function the first value must go through a local.
declare i32 @check(i32)
declare i32 @pure(i32) memory(none) nounwind willreturn

define i32 @load_stays_above_a_store(ptr %p, ptr %q, i32 %a) {
  %v = load i32, ptr %p
  store i32 0, ptr %q
  %r = sub i32 %a, %v
  ret i32 %r
}

define i32 @volatile_loads_keep_their_order(ptr %p, ptr %q) {
  %a = load volatile i32, ptr %p
  %b = load volatile i32, ptr %q
  %r = sub i32 %b, %a
  ret i32 %r
}

; The call may not return if %b is zero.
define i32 @call_stays_above_a_division(i32 %a, i32 %b) {
  %c = call i32 @check(i32 %b)
  %q = udiv i32 %a, %b
  %r = sub i32 %q, %c
  ret i32 %r
}

define i32 @call_stays_above_the_epilogue(i32 %a) {
  %slot = alloca i32
  store volatile i32 %a, ptr %slot
  %r = call i32 @pure(i32 %a)
  ret i32 %r
}

define i32 @assembly_takes_locals(i32 %a) {
  %m = mul i32 %a, %a
  %r = call i32 asm sideeffect "", "=r,0"(i32 %m)
  ret i32 %r
}
