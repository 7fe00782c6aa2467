; RUN: -mtriple=riscv32 --stop-after=read
; RUN: -mtriple=mips --stop-after=read
@padded = global { i8, i32, i24 } { i8 -1, i32 258, i24 66051 }
@wide = global i72 -18446744073709551615
@floats = global <{ float, half, bfloat, float, float }> <{ float -1.5, half 0xH3C00, bfloat 2.0, float 0x36A0000000000000, float 0x7FF4000000000000 }>
@quad = global fp128 0xL00000000000000013FFF000000000000
@two_doubles = global ppc_fp128 0xM3FF00000000000003C90000000000000
@bits = global <12 x i1> <i1 1, i1 1, i1 0, i1 1, i1 0, i1 0, i1 0, i1 0, i1 0, i1 0, i1 1, i1 0>
@lanes = global <2 x i16> splat (i16 258)
@string = private unnamed_addr constant [4 x i8] c"a\\\22\00"
@wide_string = constant [2 x i16] [i16 256, i16 0]
@no_string = constant [4 x i8] c"a\00b\00"
@addresses = global { ptr, i32, i64, i32 } {
  ptr getelementptr (i32, ptr @lanes, i32 -1),
  i32 sub (i32 ptrtoint (ptr @wide to i32), i32 ptrtoint (ptr @addresses to i32)),
  i64 ptrtoint (ptr @wide to i64),
  i32 ptrtoint (ptr getelementptr (i64, ptr null, i32 2) to i32) }
