; Thirteen loads before their uses would not fit in ten registers.
; RUN: -mtriple=bpfel -O2 -filetype=asm -o -
; FIRES: schedule.registers-saved
define i64 @sum_of_13(ptr %p) {
  %at0 = getelementptr i64, ptr %p, i64 0
  %v0 = load i64, ptr %at0
  %at1 = getelementptr i64, ptr %p, i64 1
  %v1 = load i64, ptr %at1
  %at2 = getelementptr i64, ptr %p, i64 2
  %v2 = load i64, ptr %at2
  %at3 = getelementptr i64, ptr %p, i64 3
  %v3 = load i64, ptr %at3
  %at4 = getelementptr i64, ptr %p, i64 4
  %v4 = load i64, ptr %at4
  %at5 = getelementptr i64, ptr %p, i64 5
  %v5 = load i64, ptr %at5
  %at6 = getelementptr i64, ptr %p, i64 6
  %v6 = load i64, ptr %at6
  %at7 = getelementptr i64, ptr %p, i64 7
  %v7 = load i64, ptr %at7
  %at8 = getelementptr i64, ptr %p, i64 8
  %v8 = load i64, ptr %at8
  %at9 = getelementptr i64, ptr %p, i64 9
  %v9 = load i64, ptr %at9
  %at10 = getelementptr i64, ptr %p, i64 10
  %v10 = load i64, ptr %at10
  %at11 = getelementptr i64, ptr %p, i64 11
  %v11 = load i64, ptr %at11
  %at12 = getelementptr i64, ptr %p, i64 12
  %v12 = load i64, ptr %at12
  %s1 = xor i64 %v0, %v1
  %s2 = xor i64 %s1, %v2
  %s3 = xor i64 %s2, %v3
  %s4 = xor i64 %s3, %v4
  %s5 = xor i64 %s4, %v5
  %s6 = xor i64 %s5, %v6
  %s7 = xor i64 %s6, %v7
  %s8 = xor i64 %s7, %v8
  %s9 = xor i64 %s8, %v9
  %s10 = xor i64 %s9, %v10
  %s11 = xor i64 %s10, %v11
  %s12 = xor i64 %s11, %v12
  ret i64 %s12
}
; ---
; HOLDS: schedule.registers-saved
define i64 @sum_of_4(ptr %p) {
  %at0 = getelementptr i64, ptr %p, i64 0
  %v0 = load i64, ptr %at0
  %at1 = getelementptr i64, ptr %p, i64 1
  %v1 = load i64, ptr %at1
  %at2 = getelementptr i64, ptr %p, i64 2
  %v2 = load i64, ptr %at2
  %at3 = getelementptr i64, ptr %p, i64 3
  %v3 = load i64, ptr %at3
  %s1 = xor i64 %v0, %v1
  %s2 = xor i64 %s1, %v2
  %s3 = xor i64 %s2, %v3
  ret i64 %s3
}
