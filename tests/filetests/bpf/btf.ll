; Both sections, word by word: a function with two lines and a relocation, a kernel function, a variable.
; RUN: -mtriple=bpfel -O2 -filetype=asm -o -
; RUN: -mtriple=bpfel --stop-after=read -o -
@count = global i32 0, !dbg !12
@"llvm.s:0:4$0:0" = external global i64, !llvm.preserve.access.index !4
declare !dbg !14 void @kernel() section ".ksyms"

define void @f(ptr %p) section "tc" !dbg !10 {
  %offset = load i64, ptr @"llvm.s:0:4$0:0"
  %field = getelementptr i8, ptr %p, i64 %offset
  %value = load i32, ptr %field, !dbg !11
  store i32 %value, ptr @count, !dbg !11
  call void @kernel(), !dbg !15
  ret void, !dbg !15
}
!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "t.c", directory: "/nowhere")
!2 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!3 = !DISubroutineType(types: !{null})
!4 = !DICompositeType(tag: DW_TAG_structure_type, name: "s", size: 64, elements: !{!5})
!5 = !DIDerivedType(tag: DW_TAG_member, name: "b", baseType: !2, size: 32, offset: 32)
!10 = distinct !DISubprogram(name: "f", file: !1, line: 3, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!11 = !DILocation(line: 7, column: 12, scope: !10)
!12 = !DIGlobalVariableExpression(var: !13, expr: !DIExpression())
!13 = distinct !DIGlobalVariable(name: "count", type: !2, isLocal: false, isDefinition: true)
!14 = !DISubprogram(name: "kernel", type: !3, flags: DIFlagPrototyped)
!15 = !DILocation(line: 2, column: 1, scope: !16, inlinedAt: !11)
!16 = distinct !DILexicalBlock(scope: !10, file: !17, line: 1)
!17 = !DIFile(filename: "/t.h", directory: "/nowhere", source: "{\0Akernel();\0A}")
