@ TARGETS: thumb
	.thumb
	add.w r0, r0, #1; adds.w r0, r1, r2; mov.w r0, r1; ldr.w r0, [r1]; push.w {r4, lr}; nop.w; movs.n r0, #1; rev.w r0, r1
	add r0, r1, #4095; addw r0, r1, #1; subw sp, sp, #2049; orn r0, r1, #1; orr r0, r1, #0xfffffffe; add r0, pc; mov r0, #0xab00ab00
	cbz r0, 1f; cbnz r7, 1f; tbb [pc, r0]; tbh [r1, r2, lsl #1]; b.w 1f; bne.w 1f; udf.w #1000
	.inst 0xbf00; .inst.w 0xf3af8000; .inst.n 0x4770
1:	beq 2f; b 2f; bl 2f; b 3f; ldr r0, 3f
	.space 300
2:	beq 1b
	.space 3000
	.p2align 2
3:	b 1b
	.arm
other:	bx lr
