; CO-RE relocations fold into accesses and shifts, at every level.
; RUN: -mtriple=bpfel -O2 -filetype=asm -o -
; RUN: -mtriple=bpfel -O0 -filetype=asm -o -
; FIRES: bpf-simplify-patchable.offsets
; FIRES: bpf-simplify-patchable.shifts
@"llvm.s:0:4$0:0" = external global i64, !llvm.preserve.access.index !4
@"llvm.s:0:32767$0:0" = external global i64, !llvm.preserve.access.index !4
@"llvm.s:5:32$0:0" = external global i32, !llvm.preserve.access.index !4

define i64 @folds(ptr %p, i64 %x) !dbg !10 {
  %offset = load i64, ptr @"llvm.s:0:4$0:0"
  %sum = getelementptr i8, ptr %p, i64 %offset
  %field = call ptr @llvm.bpf.passthrough.p0.p0(i32 0, ptr %sum)
  %value = load i32, ptr %field
  %byte = trunc i32 %value to i8
  %last = load i64, ptr @"llvm.s:0:32767$0:0"
  %far = getelementptr i8, ptr %p, i64 %last
  store i8 %byte, ptr %far
  %amount = load i32, ptr @"llvm.s:5:32$0:0"
  %wide = zext i32 %amount to i64
  %shifted = lshr i64 %x, %wide
  ret i64 %shifted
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
; ---
; HOLDS: bpf-simplify-patchable.offsets
@"llvm.s:0:4$0:0" = external global i64, !llvm.preserve.access.index !4
@"llvm.s:0:32768$0:0" = external global i64, !llvm.preserve.access.index !4
@"llvm.s:0:65540$0:0" = external global i64, !llvm.preserve.access.index !4
@"llvm.btf_type_id.0$6" = external global i64, !llvm.preserve.access.index !4

define void @offsets_that_do_not_fit(ptr %p) {
  %first = load i64, ptr @"llvm.s:0:32768$0:0"
  %from = getelementptr i8, ptr %p, i64 %first
  %value = load i32, ptr %from
  %second = load i64, ptr @"llvm.s:0:65540$0:0"
  %to = getelementptr i8, ptr %p, i64 %second
  store i32 %value, ptr %to
  ret void
}

define i16 @address_stored_displaced_or_atomic(ptr %p, ptr %out) {
  %offset = load i64, ptr @"llvm.s:0:4$0:0"
  %field = getelementptr i8, ptr %p, i64 %offset
  store ptr %field, ptr %out
  %old = atomicrmw add ptr %field, i32 1 monotonic
  %half = getelementptr i8, ptr %field, i64 2
  %value = load i16, ptr %half
  ret i16 %value
}

define i8 @type_id(ptr %p) {
  %id = load i64, ptr @"llvm.btf_type_id.0$6"
  %entry = getelementptr i8, ptr %p, i64 %id
  %value = load i8, ptr %entry
  ret i8 %value
}
!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "t.c", directory: "/nowhere")
!2 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!3 = !DISubroutineType(types: !{null})
!4 = !DICompositeType(tag: DW_TAG_structure_type, name: "s", size: 64, elements: !{!5})
!5 = !DIDerivedType(tag: DW_TAG_member, name: "b", baseType: !2, size: 32, offset: 32)
