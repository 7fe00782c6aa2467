; RUN: --mtriple=thumbv7a-linux-gnueabihf --run-pass=sroa
; A filled struct falls into its fields.
; FIRES: sroa.promoted
; FIRES: sroa.split-copies
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
define i32 @f(i32 %x) {
  %s = alloca [2 x i32]
  call void @llvm.memset.p0.i32(ptr %s, i8 1, i32 8, i1 false)
  store i32 %x, ptr %s
  %t = getelementptr i8, ptr %s, i32 4
  %v = load i32, ptr %t
  ret i32 %v
}
; ---
; The address escapes.
; HOLDS: sroa.promoted
declare void @opaque(ptr)
define i32 @f() {
  %s = alloca i32
  call void @opaque(ptr %s)
  %v = load i32, ptr %s
  ret i32 %v
}
; ---
; A volatile variable stays in memory.
; HOLDS: sroa.promoted
define i32 @f() {
  %s = alloca i32
  store volatile i32 1, ptr %s
  %v = load i32, ptr %s
  ret i32 %v
}
; ---
; So do those around a call that returns twice.
; HOLDS: sroa.promoted
declare i32 @setjmp(ptr) returns_twice
define i32 @f(ptr %p) {
  %s = alloca i32
  store i32 1, ptr %s
  %c = call i32 @setjmp(ptr %p)
  %v = load i32, ptr %s
  ret i32 %v
}
