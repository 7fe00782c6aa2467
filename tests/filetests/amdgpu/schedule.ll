; RUN: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942
; RUN: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 --disable-pass schedule
; The second load starts before the first one's result is waited for.
; BRIEF
define float @two_loads(ptr addrspace(1) %p, ptr addrspace(1) %q, float %x) {
  %a = load float, ptr addrspace(1) %p
  %scaled = fmul float %a, %x
  %b = load float, ptr addrspace(1) %q
  %r = fadd float %scaled, %b
  ret float %r
}
