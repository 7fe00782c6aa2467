; `frexp` of normal, subnormal and special numbers, and the first set lane of a mask.
@numbers = global [5 x double] [double 48.0, double -0.09375, double 0x0000000000000003, double 0.0, double 0x7FF0000000000000]
@fractions = constant [5 x double] [double 0.75, double -0.75, double 0.75, double 0.0, double 0x7FF0000000000000]
@exponents = constant [4 x i32] [i32 6, i32 -3, i32 -1072, i32 0]
@lanes = global <8 x i8> <i8 0, i8 0, i8 0, i8 0, i8 0, i8 7, i8 0, i8 9>

define i32 @main() {
entry:
  br label %loop
loop:
  %at = phi i32 [ 0, %entry ], [ %next, %good ]
  %from = getelementptr double, ptr @numbers, i32 %at
  %number = load volatile double, ptr %from
  %parts = call { double, i32 } @llvm.frexp.f64.i32(double %number)
  %fraction = extractvalue { double, i32 } %parts, 0
  %wanted.at = getelementptr double, ptr @fractions, i32 %at
  %wanted = load double, ptr %wanted.at
  %same = fcmp oeq double %fraction, %wanted
  br i1 %same, label %finite, label %bad
finite:
  %is.last = icmp eq i32 %at, 4
  br i1 %is.last, label %mask, label %exponent
exponent:
  %power = extractvalue { double, i32 } %parts, 1
  %power.at = getelementptr i32, ptr @exponents, i32 %at
  %power.wanted = load i32, ptr %power.at
  %agrees = icmp eq i32 %power, %power.wanted
  br i1 %agrees, label %good, label %bad
good:
  %next = add i32 %at, 1
  br label %loop
mask:
  %bytes = load volatile <8 x i8>, ptr @lanes
  %set = icmp ne <8 x i8> %bytes, zeroinitializer
  %first = call i32 @llvm.experimental.cttz.elts.i32.v8i1(<8 x i1> %set, i1 false)
  %none = icmp eq <8 x i8> %bytes, splat (i8 1)
  %count = call i32 @llvm.experimental.cttz.elts.i32.v8i1(<8 x i1> %none, i1 false)
  %sum = add i32 %first, %count
  %status = xor i32 %sum, 13
  ret i32 %status
bad:
  ret i32 100
}

declare { double, i32 } @llvm.frexp.f64.i32(double)
declare i32 @llvm.experimental.cttz.elts.i32.v8i1(<8 x i1>, i1)
