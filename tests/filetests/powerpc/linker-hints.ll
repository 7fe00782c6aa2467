; RUN: -mtriple=powerpc64le-linux-gnu -mcpu=pwr10
; FIRES: ppc-pre-emit-peephole.linker-hints
define i32 @load() nounwind {
  %v = load i32, ptr @g
  ret i32 %v
}
@g = external global i32
; ---
; FIRES: ppc-pre-emit-peephole.linker-hints
define void @store(i32 %v) nounwind {
  store i32 %v, ptr @g
  ret void
}
@g = external global i32
; ---
; HOLDS: ppc-pre-emit-peephole.linker-hints
define void @used_twice() nounwind {
  %v = load i32, ptr @g
  %w = add i32 %v, 1
  store i32 %w, ptr @g
  ret void
}
@g = external global i32
; ---
; HOLDS: ppc-pre-emit-peephole.linker-hints
define void @stores_itself() nounwind {
  store ptr @g, ptr @g
  ret void
}
@g = external global i32
