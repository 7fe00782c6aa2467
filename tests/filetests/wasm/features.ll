; RUN: -mtriple=wasm32 -mcpu=mvp
; RUN: -mtriple=wasm32 -mattr=+tail-call,+atomics
; BRIEF
@own = thread_local global i32 0

define i32 @sign_extension(i8 %x) {
  %r = sext i8 %x to i32
  ret i32 %r
}

define i32 @conversion(float %x) {
  %r = fptosi float %x to i32
  ret i32 %r
}

define void @copy(ptr %to, ptr %from, i32 %n) {
  call void @llvm.memcpy.p0.p0.i32(ptr %to, ptr %from, i32 %n, i1 false)
  ret void
}

define i32 @tail(ptr %f) {
  %r = tail call i32 %f(i32 1)
  ret i32 %r
}

define i16 @atomic(ptr %p) {
  fence seq_cst
  %r = atomicrmw add ptr %p, i16 1 seq_cst
  ret i16 %r
}

define i32 @thread_local() {
  %r = load i32, ptr @own
  ret i32 %r
}
