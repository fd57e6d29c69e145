	.section .text.startup,"ax",@progbits
	.p2align 12
	.text
	.p2align 12
	.file	"chase.cpp"
	.text
.Ltext0:
	.file 0 "/opt/demo" "chase.cpp"
	.p2align 4
	.globl	_Z4walkPK4Nodel
	.type	_Z4walkPK4Nodel, @function
_Z4walkPK4Nodel:
.LFB3068:
	.file 1 "chase.cpp"
	.loc 1 17 71
	.cfi_startproc
	.loc 1 17 71
	movq	%rdi, %rax
.LBB190:
	.loc 1 18 22
	testq	%rsi, %rsi
	jle	.L2
	.loc 1 18 13
	xorl	%edx, %edx
	.p2align 4,,10
	.p2align 3
.L3:
	.loc 1 18 3
	addq	$1, %rdx
.LBB191:
.LBB192:
	.loc 1 13 12
	movq	8(%rax), %rax
.LBE192:
.LBE191:
	.loc 1 18 22
	cmpq	%rdx, %rsi
	jne	.L3
.L2:
.LBE190:
	.loc 1 21 1
	ret
	.cfi_endproc
.LFE3068:
	.size	_Z4walkPK4Nodel, .-_Z4walkPK4Nodel
	.section	.text._ZNSt12_Vector_baseIiSaIiEED2Ev,"axG",@progbits,_ZNSt12_Vector_baseIiSaIiEED5Ev,comdat
	.align 2
	.p2align 4
	.weak	_ZNSt12_Vector_baseIiSaIiEED2Ev
	.type	_ZNSt12_Vector_baseIiSaIiEED2Ev, @function
_ZNSt12_Vector_baseIiSaIiEED2Ev:
.LFB3580:
	.file 2 "/usr/include/c++/12/bits/stl_vector.h"
	.loc 2 364 7
	.cfi_startproc
.LBB205:
	.loc 2 367 45
	movq	(%rdi), %rax
.LBB206:
.LBB207:
	.loc 2 386 2
	testq	%rax, %rax
	je	.L6
.LBE207:
.LBE206:
	.loc 2 367 35
	movq	16(%rdi), %rsi
.LBB220:
.LBB218:
.LBB208:
.LBB209:
.LBB210:
.LBB211:
.LBB212:
	.file 3 "/usr/include/c++/12/bits/new_allocator.h"
	.loc 3 158 26
	movq	%rax, %rdi
.LBE212:
.LBE211:
.LBE210:
.LBE209:
.LBE208:
.LBE218:
.LBE220:
	.loc 2 367 35
	subq	%rax, %rsi
.LBB221:
.LBB219:
.LBB217:
.LBB216:
.LBB215:
.LBB214:
.LBB213:
	.loc 3 158 26
	jmp	_ZdlPvm@PLT
	.p2align 4,,10
	.p2align 3
.L6:
.LBE213:
.LBE214:
.LBE215:
.LBE216:
.LBE217:
.LBE219:
.LBE221:
.LBE205:
	.loc 2 368 7
	ret
	.cfi_endproc
.LFE3580:
	.size	_ZNSt12_Vector_baseIiSaIiEED2Ev, .-_ZNSt12_Vector_baseIiSaIiEED2Ev
	.weak	_ZNSt12_Vector_baseIiSaIiEED1Ev
	.set	_ZNSt12_Vector_baseIiSaIiEED1Ev,_ZNSt12_Vector_baseIiSaIiEED2Ev
	.section	.rodata.str1.1,"aMS",@progbits,1
.LC3:
	.string	"%ld\n"
	.section	.text.unlikely,"ax",@progbits
.LCOLDB4:
	.section	.text.startup,"ax",@progbits
.LHOTB4:
	.p2align 4
	.section	.text.unlikely
.Ltext_cold0:
	.section	.text.startup
	.globl	main
	.type	main, @function
main:
.LFB3069:
	.loc 1 23 33
	.cfi_startproc
	.cfi_personality 0x9b,DW.ref.__gxx_personality_v0
	.cfi_lsda 0x1b,.LLSDA3069
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	pushq	%r14
	pushq	%r13
	pushq	%r12
	pushq	%rbx
	.cfi_offset 14, -24
	.cfi_offset 13, -32
	.cfi_offset 12, -40
	.cfi_offset 3, -48
	movl	$8000000, %ebx
	subq	$32, %rsp
	.loc 1 24 44
	cmpl	$1, %edi
	jle	.L9
.LBB300:
.LBB301:
	.file 4 "/usr/include/stdlib.h"
	.loc 4 369 17 discriminator 1
	movq	8(%rsi), %rdi
	movl	$10, %edx
	xorl	%esi, %esi
	call	strtol@PLT
	movq	%rax, %rbx
.L9:
.LBE301:
.LBE300:
	.loc 1 25 43 discriminator 4
	movl	$64, %esi
	movl	$524288, %edi
	call	calloc@PLT
.LBB302:
.LBB303:
.LBB304:
.LBB305:
.LBB306:
.LBB307:
.LBB308:
.LBB309:
.LBB310:
	.loc 3 137 48 discriminator 4
	movl	$2097152, %edi
.LBE310:
.LBE309:
.LBE308:
.LBE307:
.LBE306:
.LBE305:
.LBE304:
.LBE303:
.LBE302:
	.loc 1 25 43 discriminator 4
	movq	%rax, %r13
.LEHB0:
.LBB368:
.LBB327:
.LBB324:
.LBB321:
.LBB319:
.LBB317:
.LBB315:
.LBB313:
.LBB311:
	.loc 3 137 48 discriminator 4
	call	_Znwm@PLT
.LEHE0:
.LBE311:
.LBE313:
.LBE315:
.LBE317:
.LBE319:
.LBE321:
.LBE324:
.LBE327:
.LBB328:
.LBB329:
.LBB330:
.LBB331:
.LBB332:
.LBB333:
.LBB334:
.LBB335:
.LBB336:
.LBB337:
.LBB338:
.LBB339:
.LBB340:
.LBB341:
	.file 5 "/usr/include/c++/12/bits/stl_algobase.h"
	.loc 5 922 11 discriminator 4
	movl	$2097148, %edx
	xorl	%esi, %esi
.LBE341:
.LBE340:
.LBE339:
.LBE338:
.LBE337:
.LBE336:
.LBB347:
.LBB348:
	.file 6 "/usr/include/c++/12/bits/stl_construct.h"
	.loc 6 119 7 discriminator 4
	movl	$0, (%rax)
.LBE348:
.LBE347:
.LBE335:
.LBE334:
.LBE333:
.LBE332:
.LBE331:
.LBE330:
.LBE329:
.LBE328:
.LBB364:
.LBB325:
.LBB322:
	.loc 2 397 59 discriminator 4
	leaq	2097152(%rax), %r14
.LBE322:
.LBE325:
.LBE364:
.LBB365:
.LBB362:
.LBB360:
.LBB358:
.LBB356:
.LBB354:
.LBB352:
.LBB350:
	.file 7 "/usr/include/c++/12/bits/stl_uninitialized.h"
	.loc 7 662 8 discriminator 4
	leaq	4(%rax), %rdi
.LBE350:
.LBE352:
.LBE354:
.LBE356:
.LBE358:
.LBE360:
.LBE362:
.LBE365:
.LBB366:
.LBB326:
.LBB323:
.LBB320:
.LBB318:
.LBB316:
.LBB314:
.LBB312:
	.loc 3 137 48 discriminator 4
	movq	%rax, %r12
.LBE312:
.LBE314:
.LBE316:
.LBE318:
.LBE320:
	.loc 2 395 25 discriminator 4
	movq	%rax, -64(%rbp)
	.loc 2 397 34 discriminator 4
	movq	%r14, -48(%rbp)
.LBE323:
.LBE326:
.LBE366:
.LBB367:
.LBB363:
.LBB361:
.LBB359:
.LBB357:
.LBB355:
.LBB353:
.LBB351:
.LBB349:
.LBB346:
.LBB345:
.LBB344:
.LBB343:
.LBB342:
	.loc 5 922 11 discriminator 4
	call	memset@PLT
.LBE342:
.LBE343:
.LBE344:
.LBE345:
.LBE346:
.LBE349:
.LBE351:
.LBE353:
.LBE355:
.LBE357:
.LBE359:
.LBE361:
	.loc 2 1712 26 discriminator 4
	movq	%r14, -56(%rbp)
	movq	%r12, %rax
	movdqa	.LC0(%rip), %xmm1
	movdqa	.LC1(%rip), %xmm4
	movdqa	.LC2(%rip), %xmm3
	.p2align 4,,10
	.p2align 3
.L10:
	movdqa	%xmm1, %xmm0
	addq	$16, %rax
	paddq	%xmm4, %xmm1
.LBE363:
.LBE367:
.LBE368:
.LBB369:
	.loc 1 28 37 discriminator 3
	movdqa	%xmm0, %xmm2
	paddq	%xmm3, %xmm2
	shufps	$136, %xmm2, %xmm0
	movups	%xmm0, -16(%rax)
	cmpq	%r14, %rax
	jne	.L10
.LBE369:
	.loc 1 29 17
	movabsq	$88172645463325252, %rcx
.LBB370:
	movl	$524288, %esi
	.p2align 4,,10
	.p2align 3
.L11:
.LBE370:
.LBB371:
.LBB372:
	.loc 1 31 12 discriminator 3
	movq	%rcx, %rdx
	.loc 1 32 26 discriminator 3
	movl	-4(%r12,%rsi,4), %edi
	.loc 1 31 12 discriminator 3
	salq	$13, %rdx
	.loc 1 31 7 discriminator 3
	xorq	%rcx, %rdx
	.loc 1 31 26 discriminator 3
	movq	%rdx, %rax
	shrq	$7, %rax
	.loc 1 31 21 discriminator 3
	xorq	%rdx, %rax
	.loc 1 32 15 discriminator 3
	xorl	%edx, %edx
	.loc 1 31 39 discriminator 3
	movq	%rax, %rcx
	salq	$17, %rcx
	.loc 1 31 34 discriminator 3
	xorq	%rax, %rcx
	.loc 1 32 15 discriminator 3
	movq	%rcx, %rax
	divq	%rsi
	.loc 1 32 46 discriminator 3
	leaq	(%r12,%rdx,4), %rax
	movl	(%rax), %edx
	.loc 1 32 41 discriminator 3
	movl	%edx, -4(%r12,%rsi,4)
.LBE372:
	.loc 1 30 26 discriminator 3
	subq	$1, %rsi
.LBB373:
	.loc 1 32 54 discriminator 3
	movl	%edi, (%rax)
.LBE373:
	.loc 1 30 26 discriminator 3
	cmpq	$1, %rsi
	jne	.L11
.LBE371:
.LBB374:
	.loc 1 34 13
	xorl	%edx, %edx
	.p2align 4,,10
	.p2align 3
.L12:
	.loc 1 34 63 discriminator 3
	addq	$1, %rdx
	.loc 1 34 68 discriminator 3
	movq	%rdx, %rax
	.loc 1 34 41 discriminator 3
	movslq	-4(%r12,%rdx,4), %rcx
	.loc 1 34 68 discriminator 3
	andl	$524287, %eax
	.loc 1 34 71 discriminator 3
	movslq	(%r12,%rax,4), %rax
	.loc 1 34 49 discriminator 3
	salq	$6, %rcx
	.loc 1 34 72 discriminator 3
	salq	$6, %rax
	.loc 1 34 51 discriminator 3
	addq	%r13, %rax
	movq	%rax, 8(%r13,%rcx)
	.loc 1 34 22 discriminator 3
	cmpq	$524288, %rdx
	jne	.L12
.LBE374:
	.loc 1 35 23
	movq	%rbx, %rsi
	movq	%r13, %rdi
	call	_Z4walkPK4Nodel
	.loc 1 35 9
	leaq	.LC3(%rip), %rdi
	.loc 1 35 38
	subq	%r13, %rax
	movq	%rax, %rsi
	.loc 1 35 9
	xorl	%eax, %eax
	sarq	$6, %rsi
.LEHB1:
	call	printf@PLT
.LEHE1:
.LBB375:
.LBB376:
	.loc 2 733 7
	leaq	-64(%rbp), %rdi
	call	_ZNSt12_Vector_baseIiSaIiEED2Ev
.LBE376:
.LBE375:
	.loc 1 36 1
	addq	$32, %rsp
	xorl	%eax, %eax
	popq	%rbx
	popq	%r12
	popq	%r13
	popq	%r14
	popq	%rbp
	.cfi_remember_state
	.cfi_def_cfa 7, 8
	ret
.L15:
	.cfi_restore_state
.LBB377:
.LBB378:
	.loc 2 733 7
	movq	%rax, %rbx
	jmp	.L13
.LBE378:
.LBE377:
	.globl	__gxx_personality_v0
	.section	.gcc_except_table,"a",@progbits
.LLSDA3069:
	.byte	0xff
	.byte	0xff
	.byte	0x1
	.uleb128 .LLSDACSE3069-.LLSDACSB3069
.LLSDACSB3069:
	.uleb128 .LEHB0-.LFB3069
	.uleb128 .LEHE0-.LEHB0
	.uleb128 0
	.uleb128 0
	.uleb128 .LEHB1-.LFB3069
	.uleb128 .LEHE1-.LEHB1
	.uleb128 .L15-.LFB3069
	.uleb128 0
.LLSDACSE3069:
	.section	.text.startup
	.cfi_endproc
	.section	.text.unlikely
	.cfi_startproc
	.cfi_personality 0x9b,DW.ref.__gxx_personality_v0
	.cfi_lsda 0x1b,.LLSDAC3069
	.type	main.cold, @function
main.cold:
.LFSB3069:
.LBB380:
.LBB379:
.L13:
	.cfi_def_cfa 6, 16
	.cfi_offset 3, -48
	.cfi_offset 6, -16
	.cfi_offset 12, -40
	.cfi_offset 13, -32
	.cfi_offset 14, -24
	leaq	-64(%rbp), %rdi
	call	_ZNSt12_Vector_baseIiSaIiEED2Ev
	movq	%rbx, %rdi
.LEHB2:
	call	_Unwind_Resume@PLT
.LEHE2:
.LBE379:
.LBE380:
	.cfi_endproc
.LFE3069:
	.section	.gcc_except_table
.LLSDAC3069:
	.byte	0xff
	.byte	0xff
	.byte	0x1
	.uleb128 .LLSDACSEC3069-.LLSDACSBC3069
.LLSDACSBC3069:
	.uleb128 .LEHB2-.LCOLDB4
	.uleb128 .LEHE2-.LEHB2
	.uleb128 0
	.uleb128 0
.LLSDACSEC3069:
	.section	.text.unlikely
	.section	.text.startup
	.size	main, .-main
	.section	.text.unlikely
	.size	main.cold, .-main.cold
.LCOLDE4:
	.section	.text.startup
.LHOTE4:
	.section	.rodata.cst16,"aM",@progbits,16
	.align 16
.LC0:
	.quad	0
	.quad	1
	.align 16
.LC1:
	.quad	4
	.quad	4
	.align 16
.LC2:
	.quad	2
	.quad	2
	.text
.Letext0:
	.section	.text.unlikely
.Letext_cold0:
	.file 8 "/usr/include/c++/12/new"
	.file 9 "/usr/include/c++/12/bits/functexcept.h"
	.file 10 "/usr/include/stdio.h"
	.file 11 "/usr/include/c++/12/bits/alloc_traits.h"
	.file 12 "/usr/include/c++/12/bits/allocator.h"
	.section	.debug_info,"",@progbits
.Ldebug_info0:
	.long	0x5c1
	.value	0x5
	.byte	0x1
	.byte	0x8
	.long	.Ldebug_abbrev0
	.uleb128 0xc
	.long	.LASF108
	.byte	0x21
	.long	.LASF0
	.long	.LASF1
	.long	.LLRL16
	.quad	0
	.long	.Ldebug_line0
	.uleb128 0x9
	.long	.LASF2
	.byte	0x87
	.byte	0x6
	.long	.LASF4
	.uleb128 0x9
	.long	.LASF3
	.byte	0x7e
	.byte	0x1a
	.long	.LASF5
	.uleb128 0x6
	.long	.LASF6
	.byte	0x34
	.long	.LASF8
	.uleb128 0x6
	.long	.LASF7
	.byte	0x37
	.long	.LASF9
	.uleb128 0x6
	.long	.LASF10
	.byte	0x4b
	.long	.LASF11
	.uleb128 0xd
	.long	.LASF12
	.byte	0x4
	.byte	0xb1
	.byte	0x11
	.uleb128 0xa
	.long	.LASF13
	.byte	0xa
	.value	0x164
	.byte	0xc
	.uleb128 0xa
	.long	.LASF14
	.byte	0x4
	.value	0x22c
	.byte	0xe
	.uleb128 0x1
	.long	.LASF15
	.byte	0x5
	.value	0x395
	.byte	0x5
	.long	.LASF17
	.byte	0x3
	.uleb128 0x1
	.long	.LASF16
	.byte	0x5
	.value	0x3c7
	.byte	0x5
	.long	.LASF18
	.byte	0x3
	.uleb128 0x1
	.long	.LASF19
	.byte	0x5
	.value	0x454
	.byte	0x5
	.long	.LASF20
	.byte	0x3
	.uleb128 0x1
	.long	.LASF21
	.byte	0x5
	.value	0x477
	.byte	0x5
	.long	.LASF22
	.byte	0x3
	.uleb128 0x2
	.long	.LASF23
	.byte	0x6
	.byte	0x6d
	.byte	0x5
	.long	.LASF24
	.byte	0x3
	.uleb128 0x2
	.long	.LASF25
	.byte	0x3
	.byte	0x70
	.byte	0x7
	.long	.LASF26
	.byte	0x3
	.uleb128 0xe
	.long	.LASF27
	.byte	0x3
	.byte	0xd2
	.byte	0x7
	.long	.LASF28
	.byte	0x3
	.byte	0x3
	.uleb128 0x1
	.long	.LASF29
	.byte	0x7
	.value	0x28f
	.byte	0x9
	.long	.LASF30
	.byte	0x3
	.uleb128 0x2
	.long	.LASF31
	.byte	0x3
	.byte	0x8e
	.byte	0x7
	.long	.LASF32
	.byte	0x3
	.uleb128 0x1
	.long	.LASF25
	.byte	0xb
	.value	0x1cf
	.byte	0x7
	.long	.LASF33
	.byte	0x3
	.uleb128 0x2
	.long	.LASF34
	.byte	0x3
	.byte	0xa7
	.byte	0x7
	.long	.LASF35
	.byte	0x3
	.uleb128 0x2
	.long	.LASF36
	.byte	0x6
	.byte	0xac
	.byte	0x9
	.long	.LASF37
	.byte	0x3
	.uleb128 0x1
	.long	.LASF38
	.byte	0x7
	.value	0x2b3
	.byte	0x5
	.long	.LASF39
	.byte	0x3
	.uleb128 0x1
	.long	.LASF31
	.byte	0xb
	.value	0x1ef
	.byte	0x7
	.long	.LASF40
	.byte	0x3
	.uleb128 0x1
	.long	.LASF41
	.byte	0x2
	.value	0x177
	.byte	0x7
	.long	.LASF42
	.byte	0x3
	.uleb128 0x2
	.long	.LASF43
	.byte	0x2
	.byte	0x63
	.byte	0x2
	.long	.LASF44
	.byte	0x2
	.uleb128 0x4
	.long	0x145
	.long	.LASF47
	.uleb128 0x2
	.long	.LASF45
	.byte	0x3
	.byte	0x53
	.byte	0x7
	.long	.LASF46
	.byte	0x2
	.uleb128 0x4
	.long	0x15b
	.long	.LASF48
	.uleb128 0x1
	.long	.LASF34
	.byte	0xb
	.value	0x223
	.byte	0x7
	.long	.LASF49
	.byte	0x3
	.uleb128 0x2
	.long	.LASF50
	.byte	0x6
	.byte	0xb6
	.byte	0x5
	.long	.LASF51
	.byte	0x3
	.uleb128 0x1
	.long	.LASF52
	.byte	0x7
	.value	0x2fc
	.byte	0x5
	.long	.LASF53
	.byte	0x3
	.uleb128 0x1
	.long	.LASF54
	.byte	0x2
	.value	0x17f
	.byte	0x7
	.long	.LASF55
	.byte	0x3
	.uleb128 0x5
	.long	.LASF56
	.value	0x189
	.byte	0x7
	.long	.LASF64
	.byte	0x2
	.uleb128 0x2
	.long	.LASF57
	.byte	0x2
	.byte	0x8f
	.byte	0x2
	.long	.LASF58
	.byte	0x2
	.uleb128 0x4
	.long	0x1b5
	.long	.LASF59
	.uleb128 0x2
	.long	.LASF60
	.byte	0xc
	.byte	0x9f
	.byte	0x7
	.long	.LASF61
	.byte	0x2
	.uleb128 0x4
	.long	0x1cb
	.long	.LASF62
	.uleb128 0x5
	.long	.LASF63
	.value	0x777
	.byte	0x7
	.long	.LASF65
	.byte	0x2
	.uleb128 0x2
	.long	.LASF66
	.byte	0x5
	.byte	0xe6
	.byte	0x5
	.long	.LASF67
	.byte	0x3
	.uleb128 0x5
	.long	.LASF68
	.value	0x7c1
	.byte	0x2
	.long	.LASF69
	.byte	0x3
	.uleb128 0x1
	.long	.LASF70
	.byte	0xb
	.value	0x34f
	.byte	0x5
	.long	.LASF71
	.byte	0x3
	.uleb128 0x1
	.long	.LASF72
	.byte	0x2
	.value	0x12a
	.byte	0x7
	.long	.LASF73
	.byte	0x3
	.uleb128 0x5
	.long	.LASF74
	.value	0x6ae
	.byte	0x7
	.long	.LASF75
	.byte	0x2
	.uleb128 0x1
	.long	.LASF76
	.byte	0x2
	.value	0x16c
	.byte	0x7
	.long	.LASF77
	.byte	0x2
	.uleb128 0xf
	.long	0x231
	.long	.LASF109
	.quad	.LFB3580
	.quad	.LFE3580-.LFB3580
	.uleb128 0x1
	.byte	0x9c
	.long	0x2b6
	.uleb128 0x3
	.long	0x19a
	.quad	.LBB206
	.long	.LLRL0
	.byte	0x2
	.value	0x16e
	.byte	0xf
	.uleb128 0x3
	.long	0x19a
	.quad	.LBB208
	.long	.LLRL1
	.byte	0x2
	.value	0x17f
	.byte	0x7
	.uleb128 0x3
	.long	0x129
	.quad	.LBB210
	.long	.LLRL2
	.byte	0x2
	.value	0x183
	.byte	0x13
	.uleb128 0x7
	.long	0xe6
	.quad	.LBB211
	.long	.LLRL3
	.byte	0xb
	.value	0x1f0
	.byte	0x17
	.byte	0
	.byte	0
	.byte	0
	.byte	0
	.uleb128 0x1
	.long	.LASF78
	.byte	0x2
	.value	0x14a
	.byte	0x7
	.long	.LASF79
	.byte	0x2
	.uleb128 0x4
	.long	0x2b6
	.long	.LASF80
	.uleb128 0x10
	.long	.LASF110
	.long	.LASF111
	.byte	0x2
	.uleb128 0x4
	.long	0x2cd
	.long	.LASF81
	.uleb128 0x5
	.long	.LASF82
	.value	0x76e
	.byte	0x7
	.long	.LASF83
	.byte	0x2
	.uleb128 0x2
	.long	.LASF84
	.byte	0x3
	.byte	0x5a
	.byte	0x7
	.long	.LASF85
	.byte	0x2
	.uleb128 0x4
	.long	0x2ed
	.long	.LASF86
	.uleb128 0x2
	.long	.LASF45
	.byte	0x3
	.byte	0x50
	.byte	0x7
	.long	.LASF87
	.byte	0x2
	.uleb128 0x4
	.long	0x303
	.long	.LASF88
	.uleb128 0x1
	.long	.LASF89
	.byte	0x2
	.value	0x4e7
	.byte	0x7
	.long	.LASF90
	.byte	0x3
	.uleb128 0x1
	.long	.LASF91
	.byte	0x2
	.value	0x2d8
	.byte	0x7
	.long	.LASF92
	.byte	0x2
	.uleb128 0x4
	.long	0x327
	.long	.LASF93
	.uleb128 0x1
	.long	.LASF94
	.byte	0x2
	.value	0x227
	.byte	0x7
	.long	.LASF95
	.byte	0x2
	.uleb128 0x4
	.long	0x33e
	.long	.LASF96
	.uleb128 0x2
	.long	.LASF97
	.byte	0xc
	.byte	0xae
	.byte	0x7
	.long	.LASF98
	.byte	0x2
	.uleb128 0x4
	.long	0x355
	.long	.LASF99
	.uleb128 0x2
	.long	.LASF60
	.byte	0xc
	.byte	0x9c
	.byte	0x7
	.long	.LASF100
	.byte	0x2
	.uleb128 0x4
	.long	0x36b
	.long	.LASF101
	.uleb128 0x11
	.long	.LASF112
	.byte	0x1
	.byte	0x17
	.byte	0x5
	.long	.LLRL4
	.uleb128 0x1
	.byte	0x9c
	.long	0x558
	.uleb128 0x8
	.long	0x59f
	.quad	.LBB300
	.quad	.LBE300-.LBB300
	.byte	0x18
	.byte	0x32
	.uleb128 0x12
	.long	0x33e
	.quad	.LBB302
	.long	.LLRL5
	.byte	0x1
	.byte	0x1a
	.byte	0x1b
	.long	0x52c
	.uleb128 0xb
	.long	0x2b6
	.quad	.LBB303
	.long	.LLRL6
	.byte	0x2
	.value	0x228
	.byte	0x2f
	.long	0x433
	.uleb128 0x3
	.long	0x1a8
	.quad	.LBB304
	.long	.LLRL6
	.byte	0x2
	.value	0x14c
	.byte	0x1a
	.uleb128 0x3
	.long	0x137
	.quad	.LBB306
	.long	.LLRL7
	.byte	0x2
	.value	0x18b
	.byte	0x2c
	.uleb128 0x3
	.long	0xf3
	.quad	.LBB308
	.long	.LLRL8
	.byte	0x2
	.value	0x17a
	.byte	0x21
	.uleb128 0x7
	.long	0xbd
	.quad	.LBB309
	.long	.LLRL9
	.byte	0xb
	.value	0x1d0
	.byte	0x1c
	.byte	0
	.byte	0
	.byte	0
	.byte	0
	.uleb128 0x3
	.long	0x224
	.quad	.LBB328
	.long	.LLRL10
	.byte	0x2
	.value	0x229
	.byte	0x1e
	.uleb128 0x3
	.long	0x18c
	.quad	.LBB330
	.long	.LLRL11
	.byte	0x2
	.value	0x6b1
	.byte	0x24
	.uleb128 0x3
	.long	0x11b
	.quad	.LBB331
	.long	.LLRL11
	.byte	0x7
	.value	0x2fe
	.byte	0x2c
	.uleb128 0x3
	.long	0xd8
	.quad	.LBB333
	.long	.LLRL12
	.byte	0x7
	.value	0x2bd
	.byte	0x14
	.uleb128 0x3
	.long	0xd8
	.quad	.LBB334
	.long	.LLRL13
	.byte	0x7
	.value	0x28f
	.byte	0x9
	.uleb128 0xb
	.long	0xa2
	.quad	.LBB336
	.long	.LLRL14
	.byte	0x7
	.value	0x297
	.byte	0x1d
	.long	0x50d
	.uleb128 0x3
	.long	0x94
	.quad	.LBB337
	.long	.LLRL14
	.byte	0x5
	.value	0x47c
	.byte	0x1d
	.uleb128 0x3
	.long	0x94
	.quad	.LBB338
	.long	.LLRL14
	.byte	0x5
	.value	0x454
	.byte	0x5
	.uleb128 0x3
	.long	0x86
	.quad	.LBB339
	.long	.LLRL14
	.byte	0x5
	.value	0x45f
	.byte	0x14
	.uleb128 0x7
	.long	0x78
	.quad	.LBB340
	.long	.LLRL14
	.byte	0x5
	.value	0x3c8
	.byte	0x15
	.byte	0
	.byte	0
	.byte	0
	.byte	0
	.uleb128 0x13
	.long	0xb0
	.quad	.LBB347
	.quad	.LBE347-.LBB347
	.byte	0x7
	.value	0x295
	.byte	0x17
	.byte	0
	.byte	0
	.byte	0
	.byte	0
	.byte	0
	.byte	0
	.uleb128 0x8
	.long	0x327
	.quad	.LBB375
	.quad	.LBE375-.LBB375
	.byte	0x24
	.byte	0x1
	.uleb128 0x14
	.long	0x327
	.quad	.LBB377
	.long	.LLRL15
	.byte	0x1
	.byte	0x24
	.byte	0x1
	.byte	0
	.uleb128 0x15
	.long	.LASF113
	.byte	0x1
	.byte	0x11
	.byte	0x27
	.long	.LASF114
	.quad	.LFB3068
	.quad	.LFE3068-.LFB3068
	.uleb128 0x1
	.byte	0x9c
	.long	0x592
	.uleb128 0x8
	.long	0x592
	.quad	.LBB191
	.quad	.LBE191-.LBB191
	.byte	0x13
	.byte	0x10
	.byte	0
	.uleb128 0x2
	.long	.LASF102
	.byte	0x1
	.byte	0xc
	.byte	0x9
	.long	.LASF103
	.byte	0x3
	.uleb128 0x16
	.long	.LASF104
	.byte	0x4
	.value	0x16f
	.byte	0x1
	.byte	0x3
	.uleb128 0x2
	.long	.LASF3
	.byte	0x8
	.byte	0xae
	.byte	0x21
	.long	.LASF105
	.byte	0x3
	.uleb128 0x1
	.long	.LASF106
	.byte	0x5
	.value	0x3f1
	.byte	0x3
	.long	.LASF107
	.byte	0x3
	.byte	0
	.section	.debug_abbrev,"",@progbits
.Ldebug_abbrev0:
	.uleb128 0x1
	.uleb128 0x2e
	.byte	0
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0xb
	.uleb128 0x3b
	.uleb128 0x5
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x6e
	.uleb128 0xe
	.uleb128 0x20
	.uleb128 0xb
	.byte	0
	.byte	0
	.uleb128 0x2
	.uleb128 0x2e
	.byte	0
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0xb
	.uleb128 0x3b
	.uleb128 0xb
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x6e
	.uleb128 0xe
	.uleb128 0x20
	.uleb128 0xb
	.byte	0
	.byte	0
	.uleb128 0x3
	.uleb128 0x1d
	.byte	0x1
	.uleb128 0x31
	.uleb128 0x13
	.uleb128 0x52
	.uleb128 0x1
	.uleb128 0x55
	.uleb128 0x17
	.uleb128 0x58
	.uleb128 0xb
	.uleb128 0x59
	.uleb128 0x5
	.uleb128 0x57
	.uleb128 0xb
	.byte	0
	.byte	0
	.uleb128 0x4
	.uleb128 0x2e
	.byte	0
	.uleb128 0x31
	.uleb128 0x13
	.uleb128 0x6e
	.uleb128 0xe
	.byte	0
	.byte	0
	.uleb128 0x5
	.uleb128 0x2e
	.byte	0
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0x21
	.sleb128 2
	.uleb128 0x3b
	.uleb128 0x5
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x6e
	.uleb128 0xe
	.uleb128 0x32
	.uleb128 0xb
	.uleb128 0x20
	.uleb128 0x21
	.sleb128 3
	.byte	0
	.byte	0
	.uleb128 0x6
	.uleb128 0x2e
	.byte	0
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0x21
	.sleb128 9
	.uleb128 0x3b
	.uleb128 0xb
	.uleb128 0x39
	.uleb128 0x21
	.sleb128 3
	.uleb128 0x6e
	.uleb128 0xe
	.uleb128 0x87
	.uleb128 0x19
	.uleb128 0x3c
	.uleb128 0x19
	.byte	0
	.byte	0
	.uleb128 0x7
	.uleb128 0x1d
	.byte	0
	.uleb128 0x31
	.uleb128 0x13
	.uleb128 0x52
	.uleb128 0x1
	.uleb128 0x55
	.uleb128 0x17
	.uleb128 0x58
	.uleb128 0xb
	.uleb128 0x59
	.uleb128 0x5
	.uleb128 0x57
	.uleb128 0xb
	.byte	0
	.byte	0
	.uleb128 0x8
	.uleb128 0x1d
	.byte	0
	.uleb128 0x31
	.uleb128 0x13
	.uleb128 0x11
	.uleb128 0x1
	.uleb128 0x12
	.uleb128 0x7
	.uleb128 0x58
	.uleb128 0x21
	.sleb128 1
	.uleb128 0x59
	.uleb128 0xb
	.uleb128 0x57
	.uleb128 0xb
	.byte	0
	.byte	0
	.uleb128 0x9
	.uleb128 0x2e
	.byte	0
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0x21
	.sleb128 8
	.uleb128 0x3b
	.uleb128 0xb
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x6e
	.uleb128 0xe
	.uleb128 0x3c
	.uleb128 0x19
	.byte	0
	.byte	0
	.uleb128 0xa
	.uleb128 0x2e
	.byte	0
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0xb
	.uleb128 0x3b
	.uleb128 0x5
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x3c
	.uleb128 0x19
	.byte	0
	.byte	0
	.uleb128 0xb
	.uleb128 0x1d
	.byte	0x1
	.uleb128 0x31
	.uleb128 0x13
	.uleb128 0x52
	.uleb128 0x1
	.uleb128 0x55
	.uleb128 0x17
	.uleb128 0x58
	.uleb128 0xb
	.uleb128 0x59
	.uleb128 0x5
	.uleb128 0x57
	.uleb128 0xb
	.uleb128 0x1
	.uleb128 0x13
	.byte	0
	.byte	0
	.uleb128 0xc
	.uleb128 0x11
	.byte	0x1
	.uleb128 0x25
	.uleb128 0xe
	.uleb128 0x13
	.uleb128 0xb
	.uleb128 0x3
	.uleb128 0x1f
	.uleb128 0x1b
	.uleb128 0x1f
	.uleb128 0x55
	.uleb128 0x17
	.uleb128 0x11
	.uleb128 0x1
	.uleb128 0x10
	.uleb128 0x17
	.byte	0
	.byte	0
	.uleb128 0xd
	.uleb128 0x2e
	.byte	0
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0xb
	.uleb128 0x3b
	.uleb128 0xb
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x3c
	.uleb128 0x19
	.byte	0
	.byte	0
	.uleb128 0xe
	.uleb128 0x2e
	.byte	0
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0xb
	.uleb128 0x3b
	.uleb128 0xb
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x6e
	.uleb128 0xe
	.uleb128 0x32
	.uleb128 0xb
	.uleb128 0x20
	.uleb128 0xb
	.byte	0
	.byte	0
	.uleb128 0xf
	.uleb128 0x2e
	.byte	0x1
	.uleb128 0x31
	.uleb128 0x13
	.uleb128 0x6e
	.uleb128 0xe
	.uleb128 0x11
	.uleb128 0x1
	.uleb128 0x12
	.uleb128 0x7
	.uleb128 0x40
	.uleb128 0x18
	.uleb128 0x1
	.uleb128 0x13
	.byte	0
	.byte	0
	.uleb128 0x10
	.uleb128 0x2e
	.byte	0
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x6e
	.uleb128 0xe
	.uleb128 0x34
	.uleb128 0x19
	.uleb128 0x20
	.uleb128 0xb
	.byte	0
	.byte	0
	.uleb128 0x11
	.uleb128 0x2e
	.byte	0x1
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0xb
	.uleb128 0x3b
	.uleb128 0xb
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x55
	.uleb128 0x17
	.uleb128 0x40
	.uleb128 0x18
	.uleb128 0x7c
	.uleb128 0x19
	.uleb128 0x1
	.uleb128 0x13
	.byte	0
	.byte	0
	.uleb128 0x12
	.uleb128 0x1d
	.byte	0x1
	.uleb128 0x31
	.uleb128 0x13
	.uleb128 0x52
	.uleb128 0x1
	.uleb128 0x55
	.uleb128 0x17
	.uleb128 0x58
	.uleb128 0xb
	.uleb128 0x59
	.uleb128 0xb
	.uleb128 0x57
	.uleb128 0xb
	.uleb128 0x1
	.uleb128 0x13
	.byte	0
	.byte	0
	.uleb128 0x13
	.uleb128 0x1d
	.byte	0
	.uleb128 0x31
	.uleb128 0x13
	.uleb128 0x11
	.uleb128 0x1
	.uleb128 0x12
	.uleb128 0x7
	.uleb128 0x58
	.uleb128 0xb
	.uleb128 0x59
	.uleb128 0x5
	.uleb128 0x57
	.uleb128 0xb
	.byte	0
	.byte	0
	.uleb128 0x14
	.uleb128 0x1d
	.byte	0
	.uleb128 0x31
	.uleb128 0x13
	.uleb128 0x52
	.uleb128 0x1
	.uleb128 0x55
	.uleb128 0x17
	.uleb128 0x58
	.uleb128 0xb
	.uleb128 0x59
	.uleb128 0xb
	.uleb128 0x57
	.uleb128 0xb
	.byte	0
	.byte	0
	.uleb128 0x15
	.uleb128 0x2e
	.byte	0x1
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0xb
	.uleb128 0x3b
	.uleb128 0xb
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x6e
	.uleb128 0xe
	.uleb128 0x11
	.uleb128 0x1
	.uleb128 0x12
	.uleb128 0x7
	.uleb128 0x40
	.uleb128 0x18
	.uleb128 0x7a
	.uleb128 0x19
	.uleb128 0x1
	.uleb128 0x13
	.byte	0
	.byte	0
	.uleb128 0x16
	.uleb128 0x2e
	.byte	0
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0xb
	.uleb128 0x3b
	.uleb128 0x5
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x20
	.uleb128 0xb
	.byte	0
	.byte	0
	.byte	0
	.section	.debug_aranges,"",@progbits
	.long	0x5c
	.value	0x2
	.long	.Ldebug_info0
	.byte	0x8
	.byte	0
	.value	0
	.value	0
	.quad	.Ltext0
	.quad	.Letext0-.Ltext0
	.quad	.Ltext_cold0
	.quad	.Letext_cold0-.Ltext_cold0
	.quad	.LFB3580
	.quad	.LFE3580-.LFB3580
	.quad	.LFB3069
	.quad	.LHOTE4-.LFB3069
	.quad	0
	.quad	0
	.section	.debug_rnglists,"",@progbits
.Ldebug_ranges0:
	.long	.Ldebug_ranges3-.Ldebug_ranges2
.Ldebug_ranges2:
	.value	0x5
	.byte	0x8
	.byte	0
	.long	0
.LLRL0:
	.byte	0x5
	.quad	.LBB206
	.byte	0x4
	.uleb128 .LBB206-.LBB206
	.uleb128 .LBE206-.LBB206
	.byte	0x4
	.uleb128 .LBB220-.LBB206
	.uleb128 .LBE220-.LBB206
	.byte	0x4
	.uleb128 .LBB221-.LBB206
	.uleb128 .LBE221-.LBB206
	.byte	0
.LLRL1:
	.byte	0x5
	.quad	.LBB208
	.byte	0x4
	.uleb128 .LBB208-.LBB208
	.uleb128 .LBE208-.LBB208
	.byte	0x4
	.uleb128 .LBB217-.LBB208
	.uleb128 .LBE217-.LBB208
	.byte	0
.LLRL2:
	.byte	0x5
	.quad	.LBB210
	.byte	0x4
	.uleb128 .LBB210-.LBB210
	.uleb128 .LBE210-.LBB210
	.byte	0x4
	.uleb128 .LBB215-.LBB210
	.uleb128 .LBE215-.LBB210
	.byte	0
.LLRL3:
	.byte	0x5
	.quad	.LBB211
	.byte	0x4
	.uleb128 .LBB211-.LBB211
	.uleb128 .LBE211-.LBB211
	.byte	0x4
	.uleb128 .LBB214-.LBB211
	.uleb128 .LBE214-.LBB211
	.byte	0
.LLRL4:
	.byte	0x7
	.quad	.LFB3069
	.uleb128 .LHOTE4-.LFB3069
	.byte	0x7
	.quad	.LFSB3069
	.uleb128 .LCOLDE4-.LFSB3069
	.byte	0
.LLRL5:
	.byte	0x5
	.quad	.LBB302
	.byte	0x4
	.uleb128 .LBB302-.LBB302
	.uleb128 .LBE302-.LBB302
	.byte	0x4
	.uleb128 .LBB368-.LBB302
	.uleb128 .LBE368-.LBB302
	.byte	0
.LLRL6:
	.byte	0x5
	.quad	.LBB303
	.byte	0x4
	.uleb128 .LBB303-.LBB303
	.uleb128 .LBE303-.LBB303
	.byte	0x4
	.uleb128 .LBB327-.LBB303
	.uleb128 .LBE327-.LBB303
	.byte	0x4
	.uleb128 .LBB364-.LBB303
	.uleb128 .LBE364-.LBB303
	.byte	0x4
	.uleb128 .LBB366-.LBB303
	.uleb128 .LBE366-.LBB303
	.byte	0
.LLRL7:
	.byte	0x5
	.quad	.LBB306
	.byte	0x4
	.uleb128 .LBB306-.LBB306
	.uleb128 .LBE306-.LBB306
	.byte	0x4
	.uleb128 .LBB319-.LBB306
	.uleb128 .LBE319-.LBB306
	.byte	0x4
	.uleb128 .LBB320-.LBB306
	.uleb128 .LBE320-.LBB306
	.byte	0
.LLRL8:
	.byte	0x5
	.quad	.LBB308
	.byte	0x4
	.uleb128 .LBB308-.LBB308
	.uleb128 .LBE308-.LBB308
	.byte	0x4
	.uleb128 .LBB315-.LBB308
	.uleb128 .LBE315-.LBB308
	.byte	0x4
	.uleb128 .LBB316-.LBB308
	.uleb128 .LBE316-.LBB308
	.byte	0
.LLRL9:
	.byte	0x5
	.quad	.LBB309
	.byte	0x4
	.uleb128 .LBB309-.LBB309
	.uleb128 .LBE309-.LBB309
	.byte	0x4
	.uleb128 .LBB313-.LBB309
	.uleb128 .LBE313-.LBB309
	.byte	0x4
	.uleb128 .LBB314-.LBB309
	.uleb128 .LBE314-.LBB309
	.byte	0
.LLRL10:
	.byte	0x5
	.quad	.LBB328
	.byte	0x4
	.uleb128 .LBB328-.LBB328
	.uleb128 .LBE328-.LBB328
	.byte	0x4
	.uleb128 .LBB365-.LBB328
	.uleb128 .LBE365-.LBB328
	.byte	0x4
	.uleb128 .LBB367-.LBB328
	.uleb128 .LBE367-.LBB328
	.byte	0
.LLRL11:
	.byte	0x5
	.quad	.LBB330
	.byte	0x4
	.uleb128 .LBB330-.LBB330
	.uleb128 .LBE330-.LBB330
	.byte	0x4
	.uleb128 .LBB360-.LBB330
	.uleb128 .LBE360-.LBB330
	.byte	0x4
	.uleb128 .LBB361-.LBB330
	.uleb128 .LBE361-.LBB330
	.byte	0
.LLRL12:
	.byte	0x5
	.quad	.LBB333
	.byte	0x4
	.uleb128 .LBB333-.LBB333
	.uleb128 .LBE333-.LBB333
	.byte	0x4
	.uleb128 .LBB354-.LBB333
	.uleb128 .LBE354-.LBB333
	.byte	0x4
	.uleb128 .LBB355-.LBB333
	.uleb128 .LBE355-.LBB333
	.byte	0
.LLRL13:
	.byte	0x5
	.quad	.LBB334
	.byte	0x4
	.uleb128 .LBB334-.LBB334
	.uleb128 .LBE334-.LBB334
	.byte	0x4
	.uleb128 .LBB352-.LBB334
	.uleb128 .LBE352-.LBB334
	.byte	0x4
	.uleb128 .LBB353-.LBB334
	.uleb128 .LBE353-.LBB334
	.byte	0
.LLRL14:
	.byte	0x5
	.quad	.LBB336
	.byte	0x4
	.uleb128 .LBB336-.LBB336
	.uleb128 .LBE336-.LBB336
	.byte	0x4
	.uleb128 .LBB349-.LBB336
	.uleb128 .LBE349-.LBB336
	.byte	0
.LLRL15:
	.byte	0x7
	.quad	.LBB377
	.uleb128 .LBE377-.LBB377
	.byte	0x7
	.quad	.LBB380
	.uleb128 .LBE380-.LBB380
	.byte	0
.LLRL16:
	.byte	0x7
	.quad	.Ltext0
	.uleb128 .Letext0-.Ltext0
	.byte	0x7
	.quad	.Ltext_cold0
	.uleb128 .Letext_cold0-.Ltext_cold0
	.byte	0x7
	.quad	.LFB3580
	.uleb128 .LFE3580-.LFB3580
	.byte	0x7
	.quad	.LFB3069
	.uleb128 .LHOTE4-.LFB3069
	.byte	0
.Ldebug_ranges3:
	.section	.debug_line,"",@progbits
.Ldebug_line0:
	.section	.debug_str,"MS",@progbits,1
.LASF68:
	.string	"_M_data_ptr<int>"
.LASF7:
	.string	"__throw_bad_array_new_length"
.LASF28:
	.string	"_ZNKSt15__new_allocatorIiE11_M_max_sizeEv"
.LASF53:
	.string	"_ZSt27__uninitialized_default_n_aIPimiET_S1_T0_RSaIT1_E"
.LASF70:
	.string	"_Destroy<int*, int>"
.LASF23:
	.string	"_Construct<int>"
.LASF75:
	.string	"_ZNSt6vectorIiSaIiEE21_M_default_initializeEm"
.LASF37:
	.string	"_ZNSt12_Destroy_auxILb1EE9__destroyIPiEEvT_S3_"
.LASF60:
	.string	"allocator"
.LASF109:
	.string	"_ZNSt12_Vector_baseIiSaIiEED2Ev"
.LASF77:
	.string	"_ZNSt12_Vector_baseIiSaIiEED4Ev"
.LASF42:
	.string	"_ZNSt12_Vector_baseIiSaIiEE11_M_allocateEm"
.LASF26:
	.string	"_ZNSt15__new_allocatorIiE8allocateEmPKv"
.LASF98:
	.string	"_ZNSaIiED4Ev"
.LASF93:
	.string	"_ZNSt6vectorIiSaIiEED2Ev"
.LASF5:
	.string	"_Znwm"
.LASF89:
	.string	"data"
.LASF55:
	.string	"_ZNSt12_Vector_baseIiSaIiEE13_M_deallocateEPim"
.LASF6:
	.string	"__throw_bad_alloc"
.LASF2:
	.string	"operator delete"
.LASF96:
	.string	"_ZNSt6vectorIiSaIiEEC2EmRKS0_"
.LASF59:
	.string	"_ZNSt12_Vector_baseIiSaIiEE12_Vector_implC2ERKS0_"
.LASF52:
	.string	"__uninitialized_default_n_a<int*, long unsigned int, int>"
.LASF44:
	.string	"_ZNSt12_Vector_baseIiSaIiEE17_Vector_impl_dataC4Ev"
.LASF22:
	.string	"_ZSt6fill_nIPimiET_S1_T0_RKT1_"
.LASF78:
	.string	"_Vector_base"
.LASF94:
	.string	"vector"
.LASF84:
	.string	"~__new_allocator"
.LASF15:
	.string	"__fill_a1<int*, int>"
.LASF49:
	.string	"_ZNSt16allocator_traitsISaIiEE8max_sizeERKS0_"
.LASF46:
	.string	"_ZNSt15__new_allocatorIiEC4ERKS0_"
.LASF58:
	.string	"_ZNSt12_Vector_baseIiSaIiEE12_Vector_implC4ERKS0_"
.LASF8:
	.string	"_ZSt17__throw_bad_allocv"
.LASF51:
	.string	"_ZSt8_DestroyIPiEvT_S1_"
.LASF100:
	.string	"_ZNSaIiEC4Ev"
.LASF39:
	.string	"_ZSt25__uninitialized_default_nIPimET_S1_T0_"
.LASF11:
	.string	"_ZSt20__throw_length_errorPKc"
.LASF25:
	.string	"allocate"
.LASF13:
	.string	"printf"
.LASF43:
	.string	"_Vector_impl_data"
.LASF12:
	.string	"strtol"
.LASF63:
	.string	"_S_max_size"
.LASF79:
	.string	"_ZNSt12_Vector_baseIiSaIiEEC4EmRKS0_"
.LASF108:
	.string	"GNU C++17 12.2.0 -mtune=generic -march=x86-64 -g1 -O2 -fno-omit-frame-pointer -fno-ident -fasynchronous-unwind-tables"
.LASF31:
	.string	"deallocate"
.LASF104:
	.string	"atol"
.LASF33:
	.string	"_ZNSt16allocator_traitsISaIiEE8allocateERS0_m"
.LASF114:
	.string	"_Z4walkPK4Nodel"
.LASF87:
	.string	"_ZNSt15__new_allocatorIiEC4Ev"
.LASF111:
	.string	"_ZNSt12_Vector_baseIiSaIiEE12_Vector_implD4Ev"
.LASF17:
	.string	"_ZSt9__fill_a1IPiiEN9__gnu_cxx11__enable_ifIXsrSt11__is_scalarIT0_E7__valueEvE6__typeET_S8_RKS4_"
.LASF80:
	.string	"_ZNSt12_Vector_baseIiSaIiEEC2EmRKS0_"
.LASF73:
	.string	"_ZNSt12_Vector_baseIiSaIiEE19_M_get_Tp_allocatorEv"
.LASF47:
	.string	"_ZNSt12_Vector_baseIiSaIiEE17_Vector_impl_dataC2Ev"
.LASF106:
	.string	"__size_to_integer"
.LASF27:
	.string	"_M_max_size"
.LASF113:
	.string	"walk"
.LASF83:
	.string	"_ZNSt6vectorIiSaIiEE17_S_check_init_lenEmRKS0_"
.LASF101:
	.string	"_ZNSaIiEC2Ev"
.LASF107:
	.string	"_ZSt17__size_to_integerm"
.LASF18:
	.string	"_ZSt8__fill_aIPiiEvT_S1_RKT0_"
.LASF16:
	.string	"__fill_a<int*, int>"
.LASF29:
	.string	"__uninit_default_n<int*, long unsigned int>"
.LASF10:
	.string	"__throw_length_error"
.LASF45:
	.string	"__new_allocator"
.LASF32:
	.string	"_ZNSt15__new_allocatorIiE10deallocateEPim"
.LASF66:
	.string	"min<long unsigned int>"
.LASF36:
	.string	"__destroy<int*>"
.LASF56:
	.string	"_M_create_storage"
.LASF112:
	.string	"main"
.LASF54:
	.string	"_M_deallocate"
.LASF4:
	.string	"_ZdlPvm"
.LASF14:
	.string	"calloc"
.LASF50:
	.string	"_Destroy<int*>"
.LASF88:
	.string	"_ZNSt15__new_allocatorIiEC2Ev"
.LASF81:
	.string	"_ZNSt12_Vector_baseIiSaIiEE12_Vector_implD2Ev"
.LASF9:
	.string	"_ZSt28__throw_bad_array_new_lengthv"
.LASF41:
	.string	"_M_allocate"
.LASF85:
	.string	"_ZNSt15__new_allocatorIiED4Ev"
.LASF91:
	.string	"~vector"
.LASF67:
	.string	"_ZSt3minImERKT_S2_S2_"
.LASF19:
	.string	"__fill_n_a<int*, long unsigned int, int>"
.LASF76:
	.string	"~_Vector_base"
.LASF99:
	.string	"_ZNSaIiED2Ev"
.LASF61:
	.string	"_ZNSaIiEC4ERKS_"
.LASF97:
	.string	"~allocator"
.LASF72:
	.string	"_M_get_Tp_allocator"
.LASF38:
	.string	"__uninitialized_default_n<int*, long unsigned int>"
.LASF62:
	.string	"_ZNSaIiEC2ERKS_"
.LASF20:
	.string	"_ZSt10__fill_n_aIPimiET_S1_T0_RKT1_St26random_access_iterator_tag"
.LASF24:
	.string	"_ZSt10_ConstructIiJEEvPT_DpOT0_"
.LASF40:
	.string	"_ZNSt16allocator_traitsISaIiEE10deallocateERS0_Pim"
.LASF65:
	.string	"_ZNSt6vectorIiSaIiEE11_S_max_sizeERKS0_"
.LASF48:
	.string	"_ZNSt15__new_allocatorIiEC2ERKS0_"
.LASF103:
	.string	"_ZNK4Node4nextEv"
.LASF82:
	.string	"_S_check_init_len"
.LASF110:
	.string	"~_Vector_impl"
.LASF34:
	.string	"max_size"
.LASF35:
	.string	"_ZNKSt15__new_allocatorIiE8max_sizeEv"
.LASF90:
	.string	"_ZNSt6vectorIiSaIiEE4dataEv"
.LASF57:
	.string	"_Vector_impl"
.LASF64:
	.string	"_ZNSt12_Vector_baseIiSaIiEE17_M_create_storageEm"
.LASF30:
	.string	"_ZNSt27__uninitialized_default_n_1ILb1EE18__uninit_default_nIPimEET_S3_T0_"
.LASF3:
	.string	"operator new"
.LASF105:
	.string	"_ZnwmPv"
.LASF21:
	.string	"fill_n<int*, long unsigned int, int>"
.LASF74:
	.string	"_M_default_initialize"
.LASF69:
	.string	"_ZNKSt6vectorIiSaIiEE11_M_data_ptrIiEEPT_S4_"
.LASF86:
	.string	"_ZNSt15__new_allocatorIiED2Ev"
.LASF71:
	.string	"_ZSt8_DestroyIPiiEvT_S1_RSaIT0_E"
.LASF92:
	.string	"_ZNSt6vectorIiSaIiEED4Ev"
.LASF102:
	.string	"next"
.LASF95:
	.string	"_ZNSt6vectorIiSaIiEEC4EmRKS0_"
	.section	.debug_line_str,"MS",@progbits,1
.LASF0:
	.string	"chase.cpp"
.LASF1:
	.string	"/opt/demo"
	.hidden	DW.ref.__gxx_personality_v0
	.weak	DW.ref.__gxx_personality_v0
	.section	.data.rel.local.DW.ref.__gxx_personality_v0,"awG",@progbits,DW.ref.__gxx_personality_v0,comdat
	.align 8
	.type	DW.ref.__gxx_personality_v0, @object
	.size	DW.ref.__gxx_personality_v0, 8
DW.ref.__gxx_personality_v0:
	.quad	__gxx_personality_v0
	.section	.note.GNU-stack,"",@progbits
