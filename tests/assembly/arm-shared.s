@ TARGETS: arm thumb
@ What A32 and Thumb-2 both have.
	.syntax unified
	.fpu neon-vfpv4
	.globl start
	.type start, %function
start:
	adds r0, r1, r2; add r8, r9, #4; add r0, r0, r1; adds r3, #200; sub sp, sp, #16; add r1, sp, #8
	subs r0, r1, #1; rsb r0, r1, #0; rsbs r2, r3, r4, lsl #3; adc r0, r1, r2; sbcs r0, r0, r1; negs r0, r1
	and r0, r1, #0xff00; ands r0, r0, r1; and r0, r1, #0xffffff00; orr r9, r2, r3, ror #7; eor r0, r1, r2, asr #31
	bic r0, r0, #1; add r0, r1, #-4; cmp r0, #-1; cmp r9, r1; cmn r0, #5; tst r0, r1; teq r0, #1
	mov r0, r1; movs r0, #1; mov r0, #0x1234; mov r8, #-2; mvn r0, #0; mvns r0, r1; mov r0, r1, lsl #2; mov pc, lr
	MOV R0, IP; mov fp, sp; mov r1, pc
	lsl r0, r1, #3; lsrs r0, r1, #1; asr r0, r1, r2; rors r0, r0, r1; lsls r2, #4; rrx r0, r1; rrxs r0, r1
	movw r0, #0xffff; movt r0, #0x8000; movw r1, #:lower16:(far + 8); movt r1, #:upper16:(far + 8)
	movw r2, :lower16:0x12345678; movt r2, :upper16:0x12345678
	mul r0, r1, r2; muls r0, r1, r0; mla r0, r1, r2, r3; mls r0, r1, r2, r3; umull r0, r1, r2, r3; smlal r4, r5, r6, r7
	umaal r0, r1, r2, r3; sdiv r0, r1, r2; udiv r8, r9, r10; smmul r0, r1, r2; qadd r0, r1, r2; qdadd r0, r1, r2; qdsub r3, r4, r5
	smulbt r0, r1, r2; smultb r0, r1, r2; smlatt r0, r1, r2, r3; smulwb r0, r1, r2; smlawt r0, r1, r2, r3
	smuad r0, r1, r2; smusdx r0, r1, r2; smladx r0, r1, r2, r3; smlsd r0, r1, r2, r3
	uadd8 r0, r1, r2; sadd16 r0, r1, r2; qsub8 r0, r1, r2; shasx r0, r1, r2; uqsax r0, r1, r2; uhsub16 r0, r1, r2
	sel r0, r1, r2; usad8 r0, r1, r2; usada8 r0, r1, r2, r3; uxtb16 r0, r1; sxtb16 r2, r3
	pkhbt r0, r1, r2; pkhbt r0, r1, r2, lsl #16; pkhtb r0, r1, r2, asr #16
	clz r0, r1; rbit r0, r1; rev r0, r1; rev r8, r1; rev16 r0, r1; revsh r0, r1
	uxtb r0, r1; sxth r8, r1, ror #16; uxtah r0, r1, r2; sxtab r0, r1, r2, ror #8
	ubfx r0, r1, #3, #29; sbfx r0, r1, #0, #8; bfi r0, r1, #8, #4; bfc r0, #31, #1; ssat r0, #16, r1; usat r0, #8, r1
	ldr r0, [r1]; ldr r0, [sp, #4]; ldr r8, [r1, #-4]; ldrb r0, [r1, #1]!; ldrh r0, [r1], #-2; ldrsb r0, [r1, r2]
	ldrsh r0, [r1, #2]; ldr r0, [r1, r2, lsl #2]; str r0, [r1, #4092]; strb r0, [r1], #1; strh r0, [r1, #-2]!; ldr pc, [sp], #4
	ldrd r0, r1, [r2]; ldrd r2, r3, [r4, #8]!; ldrd r4, r5, [r0], #-8; strd r0, r1, [sp, #-8]!; strd r2, r3, [r0], #8
	ldrex r0, [r1]; strex r0, r1, [r2]; ldrexb r0, [r1]; strexh r0, r1, [r2]; ldrexd r0, r1, [r2]; strexd r0, r2, r3, [r4]; clrex
	push {r4-r7, lr}; pop {r4, r5, pc}; push {r8}; pop {r9}; push {r0, r8-r11}
	ldm r0, {r1, r8}; ldmia r0!, {r1-r3}; ldmdb r1!, {r2, r3}; stmia r0!, {r1, r2}; stmdb r0, {r1, r2}; stmfd r3!, {r4, r8}
	pld [r0]; pld [r0, #64]; pldw [r1, #4]; pli [r2]
	nop; yield; wfe; wfi; sev; dmb; dmb ish; dmb ishst; dsb sy; dsb #10; isb; isb sy; svc #0; svc 200; bkpt #1; udf #254
	cpsid i; cpsie aif; mrs r0, apsr; mrs r1, spsr; msr apsr_nzcvq, r0; msr cpsr_c, r1; msr spsr_fsxc, r2; msr apsr_g, r3
	mrc p15, 0, r0, c13, c0, 3; mcr p15, #0, r1, c13, c0, #2; mrc p14, 1, r2, cr1, cr2; mrrc p15, 1, r0, r1, c14; mcrr p15, 2, r2, r3, c14
	vmrs r0, fpscr; vmsr fpscr, r1; vmrs r2, fpexc; vmrs APSR_nzcv, fpscr
	vadd.f32 s0, s1, s31; vmul.f64 d0, d17, d2; vmla.f64 d1, d2, d3; vsqrt.f32 s3, s4; vcmp.f64 d0, #0; vcvt.s32.f64 s0, d1
	vmov s1, r2; vmov r0, s3; vmov d16, r0, r1; vmov r2, r3, d5; vmov.f64 d0, d1; vmov q1, q9
	vldr s1, [r0]; vldr d1, [r0, #-8]; vstr.64 d20, [sp, #1020]; vpush {d8-d15}; vpop {s16-s19}
	vldmia r0!, {d16-d31}; vstm r1, {s1, s2}; vstmdb r2!, {d0}
	vadd.i64 q0, q1, q2; vsub.u8 d0, d1, d2; vmax.s16 q8, q9, q10; vmla.i32 q0, q1, q2; veor q0, q0, q0; vadd.f32 q0, q1, q2
	vshl.i32 q0, q1, #31; vshr.u64 d0, d1, #64; vext.8 q0, q1, q2, #15; vmovl.u8 q0, d1; vmovn.i32 d0, q1; vcnt.8 d0, d1
	vld1.8 {d0}, [r0]; vld1.32 {d0, d1}, [r1:128]!; vst1.64 {d4-d7}, [r2], r3; vld1.16 {q8}, [r0]
	vdup.32 q0, r0; vdup.8 d1, d2[7]; vmov.32 d0[1], r0; vmov.u16 r0, d1[3]; vmov.i32 q0, #0xff00; vmov.i8 d0, #7
1:	bne 1b; b 2f; beq 2f; bx lr; blx r3; bl far; b far; bne far
	adr r0, 3f; adr r8, 1b; ldr r0, 3f; ldr r9, 3f; vldr d0, 3f
	it eq; moveq r0, #1
	itte ne; addne r0, r1, r2; ldrne r0, [r1]; subeq r8, r8, #1
	itete lo; movlo r0, r1; movhs r0, r2; vaddlo.f32 s0, s0, s1; bxhs lr
	it ge; bge 1b
	.set count, 3
	.rept count
2:	mov r0, #(count * 4 + 1)
	.endr
	.p2align 3
3:	.word 1, far + 4, far - ., 3b - 1b
	.short -1, 0x1234
	.byte 1, 255
	.asciz "a\tb\"\101\x42;@"
	.space 3, 7
	.balign 4, 0
	nop
	.size start, . - start
