; TARGETS: arm thumb
; The unwinder must walk through every shape of frame, in both instruction sets, up to `main`.
@frames = internal global i32 0

define internal i32 @count(ptr %context, ptr %unused) {
  %old = load i32, ptr @frames
  %new = add i32 %old, 1
  store i32 %new, ptr @frames
  ret i32 0
}

define void @small(ptr %unused) uwtable {
  call i32 @_Unwind_Backtrace(ptr @count, ptr null)
  ret void
}

define void @large() uwtable "target-features"="-thumb-mode" {
  %buffer = alloca [70000 x i8]
  call void @small(ptr %buffer)
  ret void
}

define double @saves_doubles(double %x, i32 %a, i32 %b, i32 %c, i32 %d) uwtable "target-features"="+thumb-mode" {
  %buffer = alloca [300 x i8]
  call void @large()
  call void asm sideeffect "", "r,r,r,r,r,~{r8},~{r10}"(ptr %buffer, i32 %a, i32 %b, i32 %c, i32 %d)
  %y = fadd double %x, %x
  ret double %y
}

define void @dynamic(i32 %n) uwtable {
  %buffer = alloca i8, i32 %n
  store volatile i8 0, ptr %buffer
  call double @saves_doubles(double 1.0, i32 %n, i32 2, i32 3, i32 4)
  call void asm sideeffect "", "~{d8},~{d9}"()
  ret void
}

define void @variadic(i32 %n, ...) uwtable {
  %list = alloca ptr
  call void @llvm.va_start(ptr %list)
  call void @dynamic(i32 %n)
  ret void
}

; Its entry says "cannot unwind", which ends the walk.
define i32 @main() nounwind {
  call void (i32, ...) @variadic(i32 100, i32 1)
  %found = load i32, ptr @frames
  %wrong = sub i32 %found, 5
  ret i32 %wrong
}

declare i32 @_Unwind_Backtrace(ptr, ptr)
