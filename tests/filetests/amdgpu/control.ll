; RUN: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942
; Each lane leaves with the count of its own last iteration.
; FIRES: amdgpu-structure.functions
define i32 @steps(i32 %start) {
entry:
  br label %loop
loop:
  %rest = phi i32 [ %start, %entry ], [ %half, %loop ]
  %count = phi i32 [ 0, %entry ], [ %next, %loop ]
  %half = lshr i32 %rest, 1
  %next = add i32 %count, 1
  %more = icmp ne i32 %half, 0
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %next
}
; ---
; A uniform branch needs no mask, and a value that only one arm defines stays scalar.
; HOLDS: amdgpu-structure.functions
define amdgpu_kernel void @uniform(ptr addrspace(1) %out, i32 %n) {
entry:
  %some = icmp ne i32 %n, 0
  br i1 %some, label %then, label %join
then:
  %square = mul i32 %n, %n
  store volatile i32 0, ptr addrspace(1) %out
  br label %join
join:
  %value = phi i32 [ undef, %entry ], [ %square, %then ]
  store i32 %value, ptr addrspace(1) %out
  ret void
}
