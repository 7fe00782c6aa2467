; RUN: -mtriple=bpfel -O2 -filetype=asm -o -
define void @f(ptr %p) !dbg !10 {
  call void %p(i32 1, i32 2, i32 3, i32 4, i32 5, i32 6), !dbg !11
  ret void
}
!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "t.c", directory: "/nowhere")
!2 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!3 = !DISubroutineType(types: !{null})
!10 = distinct !DISubprogram(name: "f", file: !1, line: 3, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!11 = !DILocation(line: 7, column: 12, scope: !10)
; ---
define void @f(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f) !dbg !10 {
  ret void
}
!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "t.c", directory: "/nowhere")
!2 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!3 = !DISubroutineType(types: !{null})
!10 = distinct !DISubprogram(name: "f", file: !1, line: 3, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!11 = !DILocation(line: 7, column: 12, scope: !10)
; ---
define i32 @f(i32 %a, i32 %b) !dbg !10 {
  %r = sdiv i32 %a, %b, !dbg !11
  ret i32 %r
}
!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "t.c", directory: "/nowhere")
!2 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!3 = !DISubroutineType(types: !{null})
!10 = distinct !DISubprogram(name: "f", file: !1, line: 3, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!11 = !DILocation(line: 7, column: 12, scope: !10)
; ---
define double @f(double %a) !dbg !10 {
  %r = fmul double %a, %a, !dbg !11
  ret double %r
}
!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "t.c", directory: "/nowhere")
!2 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!3 = !DISubroutineType(types: !{null})
!10 = distinct !DISubprogram(name: "f", file: !1, line: 3, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!11 = !DILocation(line: 7, column: 12, scope: !10)
; ---
define void @f(ptr %use, ptr %a, ptr %b, ptr %c, ptr %d) !dbg !10 {
  %path = alloca [400 x i8]
  %name = alloca [112 x i8]
    #dbg_declare(ptr %path, !12, !DIExpression(), !11)
    #dbg_declare(ptr %name, !13, !DIExpression(), !11)
  call void %use(ptr %path, ptr %name)
  call void %use(ptr %a, ptr %b, ptr %c, ptr %d)
  ret void
}
!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "t.c", directory: "/nowhere")
!2 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!3 = !DISubroutineType(types: !{null})
!10 = distinct !DISubprogram(name: "f", file: !1, line: 3, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!11 = !DILocation(line: 7, column: 12, scope: !10)
!12 = !DILocalVariable(name: "path", scope: !10, file: !1, line: 4, type: !2)
!13 = !DILocalVariable(name: "name", scope: !10, file: !1, line: 5, type: !2)
; ---
define void @f(ptr %a, ptr %b, i64 %n) {
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %b, i64 %n, i1 false)
  ret void
}
; ---
define ptr @f(i64 %n) {
  %p = alloca i8, i64 %n
  ret ptr %p
}
; ---
define i8 @f(ptr %p) {
  %old = atomicrmw add ptr %p, i8 1 seq_cst
  ret i8 %old
}
; ---
@"llvm.s:0:4$0:0" = external global i64
define i64 @f() {
  %offset = load i64, ptr @"llvm.s:0:4$0:0"
  ret i64 %offset
}
; ---
@looped = global i32 0, !dbg !12
!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "t.c", directory: "/nowhere")
!2 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!3 = !DISubroutineType(types: !{null})
!12 = distinct !DIGlobalVariable(name: "looped", type: !13)
!13 = !DICompositeType(tag: DW_TAG_array_type, baseType: !13)
; ---
define void @f() {
  call void asm "r11 = 0", ""()
  ret void
}
; ---
define void @f() {
  call void asm "r0 = *(u8 *)(r1 + 32768)", ""()
  ret void
}
; ---
define void @f() {
  call void asm "r0 += 1 << 32", ""()
  ret void
}
; ---
define void @f() {
  call void asm "goto 1f", ""()
  ret void
}
; ---
define void @f() {
  call void asm "goto nowhere", ""()
  ret void
}
; ---
define void @f() {
  call void asm "a: a: exit", ""()
  ret void
}
; ---
define void @f() {
  call void asm "r0 = $1", ""()
  ret void
}
; ---
define void @f() {
  call void asm ".byte 1", ""()
  ret void
}
; ---
define void @f() {
  call void asm ".section .data", ""()
  ret void
}
; ---
define void @f() {
  call void asm ".rept 99999999; exit; .endr", ""()
  ret void
}
