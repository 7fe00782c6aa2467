; RUN: -mtriple=armv7a-none-eabi -mattr=-neon
; The convention is soft, so doubles arrive and leave in core registers.
; FIRES: peephole.copies-rewritten
define double @through_parameter(double %a, double %b, i1 %c) {
entry:
  br i1 %c, label %other, label %done
other:
  call void @g()
  br label %done
done:
  %r = phi double [ %a, %entry ], [ %b, %other ]
  ret double %r
}
declare void @g()
; ---
; HOLDS: peephole.copies-rewritten
define double @computed_between(double %a) {
  %r = fadd double %a, %a
  ret double %r
}
; ---
; One edge has no earlier source.
; HOLDS: peephole.copies-rewritten
define double @one_edge_computed(double %a, i1 %c) {
entry:
  br i1 %c, label %other, label %done
other:
  %b = fdiv double %a, 3.0
  call void @g()
  br label %done
done:
  %r = phi double [ %a, %entry ], [ %b, %other ]
  ret double %r
}
declare void @g()
; ---
; FIRES: peephole.loads-folded
define void @load_to_float(ptr %p, ptr %q) {
  %n = load i32, ptr %p, align 4
  %f = sitofp i32 %n to double
  store double %f, ptr %q
  ret void
}
; ---
; HOLDS: peephole.loads-folded
define void @unaligned_load(ptr %p, ptr %q) {
  %n = load i32, ptr %p, align 1
  %f = sitofp i32 %n to double
  store double %f, ptr %q
  ret void
}
; ---
; HOLDS: peephole.loads-folded
define void @store_between(ptr %p, ptr %q) {
  %n = load i32, ptr %p, align 4
  store volatile i32 0, ptr %q
  %f = sitofp i32 %n to double
  store double %f, ptr %q
  ret void
}
; ---
; FIRES: arm.float-stores-folded
define void @store_from_float(ptr %p) {
  %f = load double, ptr %p
  %n = fptosi double %f to i32
  store i32 %n, ptr %p, align 4
  ret void
}
; ---
; HOLDS: arm.float-stores-folded
define void @unaligned_store(ptr %p) {
  %f = load double, ptr %p
  %n = fptosi double %f to i32
  store i32 %n, ptr %p, align 2
  ret void
}
; ---
; FIRES: peephole.extensions-reused
define void @narrow_reader(i32 %a, ptr %p, ptr %q) {
  %e = and i32 %a, 255
  store volatile i32 %e, ptr %p
  %t = trunc i32 %a to i8
  store volatile i8 %t, ptr %q
  ret void
}
; ---
; HOLDS: peephole.extensions-reused
define void @wider_reader(i32 %a, ptr %p, ptr %q) {
  %e = and i32 %a, 255
  store volatile i32 %e, ptr %p
  %t = trunc i32 %a to i16
  store volatile i16 %t, ptr %q
  ret void
}
; ---
; FIRES: peephole.reserved-copies-removed
define void @stack_unchanged(ptr %p) {
  %s = call ptr @llvm.stacksave()
  store i32 1, ptr %p
  call void @llvm.stackrestore(ptr %s)
  ret void
}
declare void @g()
; ---
; HOLDS: peephole.reserved-copies-removed
define void @call_between(ptr %p) {
  %s = call ptr @llvm.stacksave()
  call void @g()
  call void @llvm.stackrestore(ptr %s)
  ret void
}
declare void @g()
