; RUN: -mtriple=wasm32
; FIRES: schedule.registers-saved
; Twelve values would wait on the stack if each load stayed before all the stores.
@from = global [12 x i32] zeroinitializer
@to = global [12 x i32] zeroinitializer

define void @reverse() {
  %v0 = load i32, ptr getelementptr (i32, ptr @from, i32 0)
  %v1 = load i32, ptr getelementptr (i32, ptr @from, i32 1)
  %v2 = load i32, ptr getelementptr (i32, ptr @from, i32 2)
  %v3 = load i32, ptr getelementptr (i32, ptr @from, i32 3)
  %v4 = load i32, ptr getelementptr (i32, ptr @from, i32 4)
  %v5 = load i32, ptr getelementptr (i32, ptr @from, i32 5)
  %v6 = load i32, ptr getelementptr (i32, ptr @from, i32 6)
  %v7 = load i32, ptr getelementptr (i32, ptr @from, i32 7)
  %v8 = load i32, ptr getelementptr (i32, ptr @from, i32 8)
  %v9 = load i32, ptr getelementptr (i32, ptr @from, i32 9)
  %v10 = load i32, ptr getelementptr (i32, ptr @from, i32 10)
  %v11 = load i32, ptr getelementptr (i32, ptr @from, i32 11)
  store i32 %v0, ptr getelementptr (i32, ptr @to, i32 11)
  store i32 %v1, ptr getelementptr (i32, ptr @to, i32 10)
  store i32 %v2, ptr getelementptr (i32, ptr @to, i32 9)
  store i32 %v3, ptr getelementptr (i32, ptr @to, i32 8)
  store i32 %v4, ptr getelementptr (i32, ptr @to, i32 7)
  store i32 %v5, ptr getelementptr (i32, ptr @to, i32 6)
  store i32 %v6, ptr getelementptr (i32, ptr @to, i32 5)
  store i32 %v7, ptr getelementptr (i32, ptr @to, i32 4)
  store i32 %v8, ptr getelementptr (i32, ptr @to, i32 3)
  store i32 %v9, ptr getelementptr (i32, ptr @to, i32 2)
  store i32 %v10, ptr getelementptr (i32, ptr @to, i32 1)
  store i32 %v11, ptr getelementptr (i32, ptr @to, i32 0)
  ret void
}
; ---
; HOLDS: schedule.registers-saved
define i32 @shallow(i32 %a, i32 %b) {
  %x = mul i32 %a, %a
  %y = mul i32 %b, %b
  %r = sub i32 %y, %x
  ret i32 %r
}
