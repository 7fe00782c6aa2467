; A global, 64-bit arithmetic, and a value that lives across a call.

@total = global i64 0, align 8

declare i32 @next(i32)

define i32 @accumulate(i32 %seed) nounwind {
  %value = call i32 @next(i32 %seed)
  %wide = zext i32 %value to i64
  %old = load i64, ptr @total, align 8
  %new = add i64 %old, %wide
  store i64 %new, ptr @total, align 8
  %result = xor i32 %value, %seed
  ret i32 %result
}
