; The rules of the verifier that a recent kernel no longer enforces, or that a shared pass would break.
; RUN: -mtriple=bpfel -O2 -filetype=asm -o -
; HOLDS: combine.narrowed-loads
; HOLDS: combine.merged-stores
; HOLDS: prepare-branches.constants-reused
declare void @use(ptr)

; Each access keeps its width and has its offset in the instruction. `data` is not extended.
define i8 @context(ptr %context) {
  %at = getelementptr i8, ptr %context, i64 76
  %data = load i32, ptr %at, align 4
  %wide = zext i32 %data to i64
  %packet = inttoptr i64 %wide to ptr
  %second = getelementptr i8, ptr %context, i64 4
  store i32 0, ptr %context, align 8
  store i32 0, ptr %second, align 4
  %word = load i32, ptr %packet, align 4
  %top = lshr i32 %word, 24
  %byte = trunc i32 %top to i8
  ret i8 %byte
}

; An address on the stack is only added to, whatever its alignment.
define void @stack_addresses(i64 %n) {
  %buffer = alloca [32 x i8], align 32
  %number = ptrtoint ptr %buffer to i64
  %set = or i64 %number, 4
  %inside = inttoptr i64 %set to ptr
  %back = sub i64 0, %n
  %before = getelementptr i8, ptr %inside, i64 %back
  call void @use(ptr %before)
  ret void
}

; A null pointer does not stand in for the number 0.
define i64 @null(ptr %p) {
  %is = icmp eq ptr %p, null
  br i1 %is, label %done, label %load
load:
  %value = load i64, ptr %p
  br label %done
done:
  %result = phi i64 [ %value, %load ], [ 0, %0 ]
  ret i64 %result
}

; Each spill has 8 aligned bytes, for 32-bit values and pointers alike.
define void @spills(ptr %p, i32 %a, i32 %b, i32 %c, i32 %d) {
  %sum = add i32 %a, %b
  call void inttoptr (i64 7 to ptr)()
  store volatile i32 %a, ptr %p
  store volatile i32 %b, ptr %p
  store volatile i32 %c, ptr %p
  store volatile i32 %d, ptr %p
  store volatile i32 %sum, ptr %p
  ret void
}

; Undefined values are written, a program sets `r0`, and no path runs off the end.
define void @undefined(i64 %a) section "tc" {
  call void inttoptr (i64 6 to ptr)(i32 undef)
  %is = icmp eq i64 %a, 0
  br i1 %is, label %never, label %done
never:
  call void @llvm.trap()
  unreachable
done:
  ret void
}

; An arena's address is cast before it is used.
define i32 @arena(ptr addrspace(1) %p) {
  %at = getelementptr i8, ptr addrspace(1) %p, i64 8
  %value = load i32, ptr addrspace(1) %at
  ret i32 %value
}
; ---
; The loads stay apart, since they read different kinds of pointer.
; HOLDS: tail-merge.instructions-removed
define i32 @two_kinds(ptr %context, i64 %which) {
  %is = icmp eq i64 %which, 0
  br i1 %is, label %left, label %right
left:
  %task = call ptr inttoptr (i64 158 to ptr)()
  %a = load i32, ptr %task
  br label %done
right:
  %regs = call ptr inttoptr (i64 175 to ptr)()
  %b = load i32, ptr %regs
  br label %done
done:
  %result = phi i32 [ %a, %left ], [ %b, %right ]
  ret i32 %result
}
; ---
; HOLDS: machine-cse.removed
; The shift after the check is made again, since the check tells nothing of the earlier one.
define i8 @range(ptr %array, i64 %index, ptr %out) {
  %early = shl i64 %index, 2
  store i64 %early, ptr %out
  %fits = icmp ult i64 %index, 16
  br i1 %fits, label %inside, label %done
inside:
  %late = shl i64 %index, 2
  %at = getelementptr i8, ptr %array, i64 %late
  %value = load i8, ptr %at
  br label %done
done:
  %result = phi i8 [ %value, %inside ], [ 0, %0 ]
  ret i8 %result
}
