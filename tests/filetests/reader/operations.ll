; RUN: -mtriple=riscv32 --stop-after=read
define void @instructions(i32 %x, double %d, <4 x i8> %v) {
  add nuw nsw i32 %x, 4294967295
  or disjoint i32 %x, 1
  icmp samesign ult i32 7, %x
  trunc nuw i32 %x to i1
  uitofp nneg i32 %x to float
  bitcast <4 x i8> %v to float
  frem fast double %d, 1.0e+100
  fcmp arcp nnan une double %d, 0x7FF0000000000000
  xor i100 -1, u0x10000000000000000
  insertelement <4 x i8> %v, i8 1, i64 2
  shufflevector <4 x i8> %v, <4 x i8> poison, <2 x i32> <i32 3, i32 poison>
  select <4 x i1> <i1 true, i1 false, i1 true, i1 true>, <4 x i8> %v, <4 x i8> zeroinitializer
  ret void
}

define void @one_operation(i32 %x, double %d, <4 x float> %v, ptr %list, ...) {
  call i32 @llvm.ctlz.i32(i32 %x, i1 true)
  call i32 @llvm.abs.i32(i32 %x, i1 false)
  call { i32, i1 } @llvm.smul.with.overflow.i32(i32 %x, i32 3)
  call nsz double @llvm.log10.f64(double %d)
  call double @llvm.powi.f64.i32(double %d, i32 %x)
  call float @llvm.vector.reduce.fadd.v4f32(float -0.0, <4 x float> %v)
  call ptr @llvm.returnaddress(i32 1)
  call void @llvm.prefetch.p0(ptr %list, i32 1, i32 3, i32 1)
  call void @llvm.va_start.p0(ptr %list)
  va_arg ptr %list, i64
  call void @llvm.va_end.p0(ptr %list)
  call i32 @llvm.toy.spin(i32 %x)
  ret void
}

define { i32, i1, i32 } @folded(i32 %x, ptr %p) {
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i32 8) ]
  %a = call i32 @llvm.expect.i32(i32 %x, i32 0)
  %b = call i1 @llvm.is.constant.i32(i32 %x)
  %c = call i32 @llvm.objectsize.i32.p0(ptr %p, i1 false, i1 true, i1 false)
  %1 = insertvalue { i32, i1, i32 } poison, i32 %a, 0
  %2 = insertvalue { i32, i1, i32 } %1, i1 %b, 1
  %3 = insertvalue { i32, i1, i32 } %2, i32 %c, 2
  ret { i32, i1, i32 } %3
}

define void @expanded(i32 %x, float %f, ptr %p) {
  call i8 @llvm.scmp.i8.i32(i32 %x, i32 5)
  call i32 @llvm.sshl.sat.i32(i32 %x, i32 5)
  call float @llvm.minimumnum.f32(float %f, float 1.0)
  ; Finite; then a NaN or negative infinity.
  call i1 @llvm.is.fpclass.f32(float %f, i32 504)
  call i1 @llvm.is.fpclass.f32(float %f, i32 7)
  call { float, i32 } @llvm.frexp.f32.i32(float %f)
  call ptr @llvm.load.relative.i32(ptr %p, i32 %x)
  call void @llvm.clear_cache(ptr %p, ptr %p)
  ret void
}
