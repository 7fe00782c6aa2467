; RUN: -mtriple=wasm32 -target-abi=experimental-mv
; RUN: -mtriple=wasm32
; BRIEF
declare { i64, i64 } @pair()

define i64 @results_in_order_stay_on_the_stack() {
  %p = call { i64, i64 } @pair()
  %a = extractvalue { i64, i64 } %p, 0
  %b = extractvalue { i64, i64 } %p, 1
  %r = sub i64 %a, %b
  ret i64 %r
}

define i64 @no_result_is_read_before_the_call() {
  %p = call { i64, i64 } @pair()
  %a = extractvalue { i64, i64 } %p, 0
  %b = extractvalue { i64, i64 } %p, 1
  %s = mul i64 %a, 3
  %r = sub i64 %b, %s
  ret i64 %r
}

define { i32, float } @returns_two(i32 %a, float %b) {
  %x = insertvalue { i32, float } poison, i32 %a, 0
  %y = insertvalue { i32, float } %x, float %b, 1
  ret { i32, float } %y
}
