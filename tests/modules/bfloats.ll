; Every finite bfloat is the upper half of its float and survives a round trip. A number between two
; rounds to the even one, and one just off the middle to the nearer, also from a double.
define void @_start() {
entry:
  br label %loop
loop:
  %bits = phi i16 [ 0, %entry ], [ %above, %next ]
  %above = add i16 %bits, 1
  %even = and i16 %above, -2
  %narrow = bitcast i16 %bits to bfloat
  %exact = fpext bfloat %narrow to float
  %exact.bits = bitcast float %exact to i32
  %wide = zext i16 %bits to i32
  %shifted = shl i32 %wide, 16
  %widens = icmp eq i32 %exact.bits, %shifted
  br i1 %widens, label %next, label %fail
next:
  %negative = or i32 %shifted, -2147483648
  %signed = or i16 %bits, -32768
  call void @rounds(i32 %negative, i16 %signed)
  %middle = or i32 %shifted, 32768
  call void @rounds(i32 %middle, i16 %even)
  %under = sub i32 %middle, 1
  call void @rounds(i32 %under, i16 %bits)
  %over = add i32 %middle, 1
  call void @rounds(i32 %over, i16 %above)
  ; Rounding to a float first would lose the last bit, and make this a tie.
  %single = bitcast i32 %middle to float
  %double = fpext float %single to double
  %double.bits = bitcast double %double to i64
  %nudged.bits = add i64 %double.bits, 1
  %nudged = bitcast i64 %nudged.bits to double
  %rounded = fptrunc double %nudged to bfloat
  call void @expect(bfloat %rounded, i16 %above)
  %more = icmp ult i16 %above, 32640
  br i1 %more, label %loop, label %done
done:
  call void @rounds(i32 2139095040, i16 32640)
  ; A NaN whose payload is all in the dropped bits stays a NaN.
  call void @rounds(i32 2139095041, i16 32704)
  call void @computes(bfloat 1.5, bfloat 2.25, i32 257)
  ret void
fail:
  call void @llvm.trap()
  unreachable
}

define void @computes(bfloat %a, bfloat %b, i32 %odd) {
  %sum = fadd bfloat %a, %b
  call void @expect(bfloat %sum, i16 16496)
  %product = fmul bfloat %a, %b
  call void @expect(bfloat %product, i16 16472)
  %tie = sitofp i32 %odd to bfloat
  call void @expect(bfloat %tie, i16 17280)
  ret void
}

define void @rounds(i32 %bits, i16 %expected) {
  %single = bitcast i32 %bits to float
  %rounded = fptrunc float %single to bfloat
  call void @expect(bfloat %rounded, i16 %expected)
  ret void
}

define void @expect(bfloat %found, i16 %expected) {
  %bits = bitcast bfloat %found to i16
  %same = icmp eq i16 %bits, %expected
  br i1 %same, label %pass, label %fail
pass:
  ret void
fail:
  call void @llvm.trap()
  unreachable
}
