; RUN: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942
define void @f() {
  call void asm sideeffect "s_nop 0", ""()
  ret void
}
; ---
define void @f(ptr %callee) {
  call void %callee()
  ret void
}
; ---
declare void @elsewhere()
define amdgpu_kernel void @f() {
  call void @elsewhere()
  ret void
}
; ---
define i8 @f(ptr addrspace(1) %p) {
  %old = atomicrmw add ptr addrspace(1) %p, i8 1 monotonic
  ret i8 %old
}
; ---
define float @f(float %x) {
  %r = call float @llvm.amdgcn.cubeid(float %x, float %x, float %x)
  ret float %r
}
; ---
define void @f(...) {
  ret void
}
; ---
define void @f() "target-features"="+wavefrontsize32" {
  ret void
}
