; RUN: -mtriple=hexagon-unknown-linux-musl
; RUN: -mtriple=hexagon-unknown-linux-musl -relocation-model=pic
; Arguments of a call.
; FIRES: hexagon-copy-to-combine.combined
define void @arguments() nounwind {
  tail call void @take(i32 305419896, i32 5)
  ret void
}
declare void @take(i32, i32)
; ---
; An address pairs with a number unless it comes from the global offset table.
; BRIEF
define void @address() nounwind {
  tail call void @take(ptr @g, i32 5)
  ret void
}
declare void @take(ptr, i32)
@g = external global i32
; ---
; Nothing crosses inline assembly.
; HOLDS: hexagon-copy-to-combine.combined
define void @assembly() nounwind {
  call void asm sideeffect "", "{r8}"(i32 1)
  call void asm sideeffect "", "{r9}"(i32 2)
  ret void
}
