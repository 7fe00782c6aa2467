@ TARGETS: arm
	.arm
	add r0, r1, r2, lsl r3; mov r0, r1, asr r2; cmp r0, r1, ror r2; adc r0, r1, r2, lsr r3; add pc, pc, r0, lsl #2
	rsc r0, r1, #0; rscs r0, r1, r2; mulseq r0, r1, r2; addseq r0, r0, #1; subs pc, lr, #4; svc 0x900001; svcne 0
	ldr r0, [r1], r2; str r0, [r1], r2; ldr r0, [pc, #-8]; ldrd r0, [r2]; ldmib r0, {r1, r2}; stmda r0!, {r1, r2}; ldmib sp!, {r0, r1}
	blne far; .inst 0xe1a00000
	.thumb
	.thumb_func
other:	adds r0, #1; bx lr
