; RUN: -mtriple=armv7a-none-eabihf -mattr=-neon
; RUN: -mtriple=thumbv7a-none-eabihf -mattr=-neon
; FIRES: arm-merge-accesses.pairs
define void @pair(i32 %a, i32 %b, ptr %q, ptr %p) {
  %p0 = getelementptr i32, ptr %p, i32 0
  %v0 = load i32, ptr %p0, align 4
  %p1 = getelementptr i32, ptr %p, i32 1
  %v1 = load i32, ptr %p1, align 4
  call void (...) @g(i32 %v0, i32 %v1)
  ret void
}
declare void @g(...)
; ---
; FIRES: arm-merge-accesses.multiples
define void @three(i32 %a, i32 %b, ptr %q, ptr %p) {
  %p0 = getelementptr i32, ptr %p, i32 0
  %v0 = load i32, ptr %p0, align 4
  %p1 = getelementptr i32, ptr %p, i32 1
  %v1 = load i32, ptr %p1, align 4
  %p2 = getelementptr i32, ptr %p, i32 2
  %v2 = load i32, ptr %p2, align 4
  call void (...) @g(i32 %v0, i32 %v1, i32 %v2)
  ret void
}
declare void @g(...)
; ---
; HOLDS: arm-merge-accesses.pairs
define void @unaligned(i32 %a, i32 %b, ptr %q, ptr %p) {
  %p0 = getelementptr i32, ptr %p, i32 0
  %v0 = load i32, ptr %p0, align 2
  %p1 = getelementptr i32, ptr %p, i32 1
  %v1 = load i32, ptr %p1, align 2
  call void (...) @g(i32 %v0, i32 %v1)
  ret void
}
declare void @g(...)
; ---
; HOLDS: arm-merge-accesses.pairs
define void @volatile(i32 %a, i32 %b, ptr %q, ptr %p) {
  %p0 = getelementptr i32, ptr %p, i32 0
  %v0 = load volatile i32, ptr %p0, align 4
  %p1 = getelementptr i32, ptr %p, i32 1
  %v1 = load volatile i32, ptr %p1, align 4
  call void (...) @g(i32 %v0, i32 %v1)
  ret void
}
declare void @g(...)
; ---
; HOLDS: arm-merge-accesses.pairs
define void @store_between(i32 %a, i32 %b, ptr %q, ptr %p) {
  %p0 = getelementptr i32, ptr %p, i32 0
  %v0 = load i32, ptr %p0, align 4
  store i8 0, ptr %q
  %p1 = getelementptr i32, ptr %p, i32 1
  %v1 = load i32, ptr %p1, align 4
  call void (...) @g(i32 %v0, i32 %v1)
  ret void
}
declare void @g(...)
; ---
; FIRES: arm-merge-accesses.pairs
define void @store_pair(i64 %v, ptr %p) {
  store i64 %v, ptr %p
  ret void
}
