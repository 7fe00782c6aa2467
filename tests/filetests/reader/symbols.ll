; RUN: -mtriple=riscv32 --stop-after=read
source_filename = "dir/a b.c"
$group = comdat any
$inline = comdat nodeduplicate
@0 = private global i32 1, section ".mine", align 16
@"\01raw name" = weak hidden global i8 0, comdat($group), !dbg !2
@maybe = extern_weak global i32
@shared = common dso_local global [1000 x i64] zeroinitializer
@tls = internal thread_local(localexec) global i32 0
@copy = available_externally constant i32 5
@set_outside = externally_initialized constant i32 5
@second = alias i8, ptr getelementptr (i8, ptr @first, i32 1)
@first = protected alias i16, getelementptr (i8, ptr @0, i32 2)
@other_name = weak alias void (), ptr @inline
@llvm.used = appending global [1 x ptr] [ptr @tls], section "llvm.metadata"
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @inline, ptr @0 }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @inline, ptr null }]

define linkonce_odr void @inline() unnamed_addr section ".text.mine" comdat align 8 personality ptr @copied !dbg !2 {
  ret void
}
define available_externally i32 @copied() { ret i32 1 }
declare !dbg !2 extern_weak void @optional()

!llvm.module.flags = !{!0, !1}
!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 1, !"name", !"not a number"}
!2 = distinct !DISubprogram(name: "x)")
