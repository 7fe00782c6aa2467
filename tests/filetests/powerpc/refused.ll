; RUN: -mtriple=powerpc64le-linux-gnu -mcpu=pwr8
define void @f() {
  call void @llvm.ppc.eieio()
  ret void
}
; ---
define ghccc void @f() {
  ret void
}
; ---
define void @f() "target-cpu"="pwr7" {
  ret void
}
; ---
define void @f() "target-features"="-vsx" {
  ret void
}
; ---
declare void @g()
define void @f() {
  musttail call void @g()
  ret void
}
; ---
define internal void @new() "target-cpu"="pwr10" {
  call void @g()
  ret void
}
define void @old() {
  call void @new()
  ret void
}
declare void @g()
