# TARGETS: pwr10
	.abiversion 2
	.globl start
	.type start, @function
start:
0:	addis 2, 12, .TOC.-0b@ha
	addi 2, 2, .TOC.-0b@l
	.localentry start, . - start
	li 3, -1; lis %r4, 0xffff; lis 4, 0x12348765@ha; ori 4, 4, 0x12348765@l; addi %r1, %r1, 32; la 3, 8(1); subi 3, 3, 1; subis 3, 4, 1
	subic 3, 4, 5; subic. 3, 4, 5; add 3, 4, 5; add. 3, 4, 5; sub 3, 4, 5; subc. 3, 4, 5; subf 3, 4, 5; addc. 3, 4, 5; adde 3, 4, 5
	addze 3, 4; addme. 3, 4; subfze 3, 4; subfme 3, 4; addo. 3, 4, 5; subfo 3, 4, 5; mullwo 3, 4, 5; mulldo. 3, 4, 5; mulhdu 3, 4, 5
	divde 3, 4, 5; divdeu 3, 4, 5; maddhd 3, 4, 5, 6; maddhdu 3, 4, 5, 6; maddld 3, 4, 5, 6; andi. 3, 4, 0xffff; mr 3, 4; mr. 0, 31; not 3, 4
	popcntb 3, 4; cmpb 3, 4, 5; bpermd 3, 4, 5; darn 3, 1; isel 3, 4, 5, 4*cr7+eq; cntlzd 3, 4; extsw 3, 4
	rlwinm 3, 4, 5, 6, 7; rlwimi 3, 4, 8, 0, 31; rlwnm 3, 4, 5, 0, 15; rldicl 3, 4, 33, 63; rldimi 3, 4, 32, 0; rldcl 3, 4, 5, 40
	sldi 3, 4, 32; srdi 3, 4, 1; srdi. 3, 4, 63; rotldi 3, 4, 40; rotrdi 3, 4, 1; clrldi 3, 4, 32; clrrdi 3, 4, 4; extrdi 3, 4, 8, 16; insrdi 3, 4, 32, 0
	slwi 3, 4, 2; srwi 3, 4, 31; rotlwi 3, 4, 8; rotrwi 3, 4, 8; clrlwi 3, 4, 24; clrrwi. 3, 4, 2; sradi 3, 4, 63; srawi 3, 4, 31
	cmpw 3, 4; cmpd cr7, 3, 4; cmplw 3, 4; cmpld 3, 4; cmpwi 3, -5; cmpdi 1, 3, 0; cmplwi 3, 65535; cmpldi 3, 1; cmpdi 3, 2; cmpd 3, 4
	crand 1, 2, 3; crandc 1, 2, 3; cror 4*cr1+lt, gt, so; crorc 1, 2, 3; crnor 1, 2, 3; crnand 1, 2, 3; crxor 6, 6, 6; creqv 1, 2, 3
	crclr 6; crset 31; crnot 1, 2; crmove 3, 4; mcrf 1, 7; mfcr 3; mtcr 3; mtcrf 0x80, 3; mfocrf 3, 2; mtocrf 32, 4
	lbz 3, -1(4); lwz 3, 0(0); ld 3, 8(%r1); lwa 3, 4(4); ldu 3, 8(4); stdu 1, -32(1); stwx 3, 0, 4; lfd %f1, 8(1); stfsu 1, 4(3)
	lbzux 3, 4, 5; lhzux 3, 4, 5; lwzux 3, 4, 5; ldux 3, 4, 5; stbux 3, 4, 5; sthux 3, 4, 5; stwux 3, 4, 5; stdux 1, 1, 0; ldbrx 3, 0, 4
	lwarx 3, 0, 4; lwarx 3, 0, 4, 1; ldarx 3, 0, 4, 0; ldarx 3, 0, 4, 1; stwcx. 3, 0, 4; stdcx. 3, 0, 4
	lxv 34, 16(3); stxv 1, -32(1); lxvx 63, 3, 4; stxvx 0, 3, 4; lxvd2x %vs33, 0, 3; lxvw4x 1, 0, 3; stxvw4x 33, 0, 3; lvx %v2, 0, 3
	addis 3, 2, far@toc@ha; addi 3, 3, far@toc@l; ld 3, far@toc@l(3); addis 3, 2, far@got@ha; ld 3, far@got@l(3); ld 3, far@got(2)
	lis 3, far@highest; ori 3, 3, far@higher; oris 3, 3, far@high; ori 3, 3, far@l; lis 3, far+4@ha
	sc; scv 0; sync; hwsync; lwsync; ptesync; sync 1; isync; eieio; trap; tw 31, 0, 0; td 4, 3, 4; twi 4, 3, 0; tdi 24, 3, -1; nop
	mflr 0; mtlr 0; mfctr 3; mtctr 3; mfxer 3; mtxer 3; mfspr 3, 268; mtspr 256, 3; mfpvr 3; mfmsr 3
	dcbf 0, 3; dcbst 0, 3; dcbz 3, 4; dcbt 0, 3; dcbt 0, 3, 16; dcbtst 0, 3; dcbtst 3, 4, 8; icbi 0, 3
	mffs 1; mtfsf 255, 1; mtfsf 0x81, 31; mtfsb0 30; mtfsb1 31; mfvscr 2; mtvscr 2
	fadd 1, 2, 3; fmadd 1, 2, 3, 4; fnabs 1, 2; fctid 1, 2; fctiw 1, 2; fre 1, 2; fres 1, 2; frsqrte 1, 2; fsel 1, 2, 3, 4; fcmpo 1, 2, 3; fcmpu 7, 1, 2
	mtfprd 1, 3; mffprd 3, 1; mtvrd 2, 3; mfvrd 3, 2; mtvsrd 34, 3; mfvsrd 3, 1
	xxland 1, 33, 63; xxlandc 1, 2, 3; xxlor 34, 35, 35; xxlxor 1, 2, 3; xxlnor 1, 2, 3; xxsel 1, 34, 3, 36; xxswapd 34, 35; xxmrgld 1, 2, 35
	xxsldwi 1, 2, 3, 1; xsadddp 1, 2, 3; xssubdp 1, 2, 3; xsmuldp 1, 2, 3; xsdivdp 1, 2, 3; xssqrtdp 1, 34; xsmaxdp 1, 2, 3; xsmindp 1, 2, 3
	vmr 2, 3; vadduwm 2, 3, 4; vspltisw 2, -16; vspltb 2, 3, 15; vsldoi 2, 3, 4, 8; vrlw 2, 3, 4; vrld 2, 3, 4; vpmsumw 2, 3, 4; vpmsumd 2, 3, 4
	vcipher 2, 3, 4; vcipherlast 2, 3, 4; vncipher 2, 3, 4; vncipherlast 2, 3, 4; xvmaddadp 34, 35, 36
1:	b 1b; bl 2f; beq 2f; bne- 1b; blt+ 7, 1b; bge cr1, 2f; bso 2f; bns+ 2f; bdnz 1b; bdz+ 2f; bdnz- 1b; beql 2f
	bc 12, 2, 2f; bcl 20, 31, .+4; blr; blrl; bctr; bctrl; beqlr; bnelr- 7; bltctr 1; bgtctrl; bdnzlr; bclr 20, 0; bcctr 4, 30
2:	bl far; nop; bl far@notoc; beq far; b start
	.long 1, far - ., 2b - 1b
	.word 1, 2
	.quad far + 8
	.align 4
	blr
	.size start, . - start
