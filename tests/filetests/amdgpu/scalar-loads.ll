; RUN: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942
; A barrier and a release publish nothing to this wave.
; FIRES: amdgpu-annotate-uniform.unclobbered
define amdgpu_kernel void @barrier(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(3) %local) #0 {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  %word = load i32, ptr addrspace(1) %in
  store i32 %word, ptr addrspace(1) %out
  ret void
}
attributes #0 = { "amdgpu-no-implicitarg-ptr" }
; ---
; Local memory is another space.
; FIRES: amdgpu-annotate-uniform.unclobbered
define amdgpu_kernel void @local_counter(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(3) %local) #0 {
  %old = atomicrmw add ptr addrspace(3) %local, i32 1 monotonic
  %word = load i32, ptr addrspace(1) %in
  store i32 %word, ptr addrspace(1) %out
  ret void
}
attributes #0 = { "amdgpu-no-implicitarg-ptr" }
; ---
; The two pointers may be equal.
; HOLDS: amdgpu-annotate-uniform.unclobbered
define amdgpu_kernel void @store_first(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(3) %local) #0 {
  store i32 0, ptr addrspace(1) %out
  fence syncscope("workgroup") release
  %word = load i32, ptr addrspace(1) %in
  store i32 %word, ptr addrspace(1) %out
  ret void
}
attributes #0 = { "amdgpu-no-implicitarg-ptr" }
; ---
; After an acquire, another wave's stores must be seen, and the scalar cache may hold older data.
; HOLDS: amdgpu-annotate-uniform.unclobbered
define amdgpu_kernel void @acquiring_fence(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(3) %local) #0 {
  fence syncscope("agent") acquire
  %word = load i32, ptr addrspace(1) %in
  store i32 %word, ptr addrspace(1) %out
  ret void
}
attributes #0 = { "amdgpu-no-implicitarg-ptr" }
; ---
; The same, whichever space the flag is in.
; HOLDS: amdgpu-annotate-uniform.unclobbered
define amdgpu_kernel void @acquiring_atomic(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(3) %local) #0 {
  %old = atomicrmw xchg ptr addrspace(3) %local, i32 0 syncscope("workgroup") acquire
  %word = load i32, ptr addrspace(1) %in
  store i32 %word, ptr addrspace(1) %out
  ret void
}
attributes #0 = { "amdgpu-no-implicitarg-ptr" }
; ---
; The store of one iteration comes before the load of the next.
; HOLDS: amdgpu-annotate-uniform.unclobbered
define amdgpu_kernel void @round_the_loop(ptr addrspace(1) %in, ptr addrspace(1) %out) {
entry:
  br label %loop
loop:
  %word = load i32, ptr addrspace(1) %in
  %less = add i32 %word, -1
  store i32 %less, ptr addrspace(1) %out
  %more = icmp ne i32 %less, 0
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
