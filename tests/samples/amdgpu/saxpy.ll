; y = a * x + y, a work-item for each element: scalar loads of the arguments, and a guard by the lane mask.
define amdgpu_kernel void @saxpy(ptr addrspace(1) %y, ptr addrspace(1) %x, float %a, i32 %n) {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %first = shl i32 %group, 8
  %id = add i32 %first, %item
  %inside = icmp ult i32 %id, %n
  br i1 %inside, label %work, label %done
work:
  %index = zext i32 %id to i64
  %from = getelementptr inbounds float, ptr addrspace(1) %x, i64 %index
  %to = getelementptr inbounds float, ptr addrspace(1) %y, i64 %index
  %xi = load float, ptr addrspace(1) %from
  %yi = load float, ptr addrspace(1) %to
  %sum = call float @llvm.fmuladd.f32(float %a, float %xi, float %yi)
  store float %sum, ptr addrspace(1) %to
  br label %done
done:
  ret void
}
