; RUN: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942
; FIRES: amdgpu-keep-tuples.fused
define amdgpu_kernel void @accumulate(ptr addrspace(1) %out, float %a, i32 %count) {
entry:
  br label %loop
loop:
  %sum = phi <4 x float> [ zeroinitializer, %entry ], [ %next, %loop ]
  %left = phi i32 [ %count, %entry ], [ %fewer, %loop ]
  %next = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %a, float %a, <4 x float> %sum, i32 0, i32 0, i32 0)
  %fewer = add i32 %left, -1
  %more = icmp ne i32 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  store <4 x float> %next, ptr addrspace(1) %out
  ret void
}
declare <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float, float, <4 x float>, i32, i32, i32)
; ---
; HOLDS: amdgpu-keep-tuples.fused
define amdgpu_kernel void @one_lane(ptr addrspace(1) %out, float %a, i32 %count) {
entry:
  br label %loop
loop:
  %factor = phi float [ %a, %entry ], [ %lane, %loop ]
  %left = phi i32 [ %count, %entry ], [ %fewer, %loop ]
  %next = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %a, float %factor, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
  %lane = extractelement <4 x float> %next, i32 0
  %fewer = add i32 %left, -1
  %more = icmp ne i32 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  store float %lane, ptr addrspace(1) %out
  ret void
}
declare <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float, float, <4 x float>, i32, i32, i32)
