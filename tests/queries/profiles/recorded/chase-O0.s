	.section .text.startup,"ax",@progbits
	.p2align 12
	.text
	.p2align 12
	.file	"chase.cpp"
	.text
.Ltext0:
	.file 0 "/opt/demo" "chase.cpp"
	.section	.text._ZSt17__size_to_integerm,"axG",@progbits,_ZSt17__size_to_integerm,comdat
	.weak	_ZSt17__size_to_integerm
	.type	_ZSt17__size_to_integerm, @function
_ZSt17__size_to_integerm:
.LFB314:
	.file 1 "/usr/include/c++/12/bits/stl_algobase.h"
	.loc 1 1009 40
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	movq	%rdi, -8(%rbp)
	.loc 1 1009 49
	movq	-8(%rbp), %rax
	.loc 1 1009 54
	popq	%rbp
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE314:
	.size	_ZSt17__size_to_integerm, .-_ZSt17__size_to_integerm
	.section	.text._ZnwmPv,"axG",@progbits,_ZnwmPv,comdat
	.weak	_ZnwmPv
	.type	_ZnwmPv, @function
_ZnwmPv:
.LFB411:
	.file 2 "/usr/include/c++/12/new"
	.loc 2 175 1
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	.loc 2 175 10
	movq	-16(%rbp), %rax
	.loc 2 175 15
	popq	%rbp
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE411:
	.size	_ZnwmPv, .-_ZnwmPv
	.section	.rodata
	.type	_ZN6__pstl9execution2v1L3seqE, @object
	.size	_ZN6__pstl9execution2v1L3seqE, 1
_ZN6__pstl9execution2v1L3seqE:
	.zero	1
	.type	_ZN6__pstl9execution2v1L3parE, @object
	.size	_ZN6__pstl9execution2v1L3parE, 1
_ZN6__pstl9execution2v1L3parE:
	.zero	1
	.type	_ZN6__pstl9execution2v1L9par_unseqE, @object
	.size	_ZN6__pstl9execution2v1L9par_unseqE, 1
_ZN6__pstl9execution2v1L9par_unseqE:
	.zero	1
	.type	_ZN6__pstl9execution2v1L5unseqE, @object
	.size	_ZN6__pstl9execution2v1L5unseqE, 1
_ZN6__pstl9execution2v1L5unseqE:
	.zero	1
	.section	.text._ZNK4Node4nextEv,"axG",@progbits,_ZNK4Node4nextEv,comdat
	.align 2
	.weak	_ZNK4Node4nextEv
	.type	_ZNK4Node4nextEv, @function
_ZNK4Node4nextEv:
.LFB3047:
	.file 3 "chase.cpp"
	.loc 3 12 9
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	movq	%rdi, -8(%rbp)
	.loc 3 13 12
	movq	-8(%rbp), %rax
	movq	8(%rax), %rax
	.loc 3 14 3
	popq	%rbp
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3047:
	.size	_ZNK4Node4nextEv, .-_ZNK4Node4nextEv
	.text
	.globl	_Z4walkPK4Nodel
	.type	_Z4walkPK4Nodel, @function
_Z4walkPK4Nodel:
.LFB3048:
	.loc 3 17 71
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$32, %rsp
	movq	%rdi, -24(%rbp)
	movq	%rsi, -32(%rbp)
.LBB2:
	.loc 3 18 13
	movq	$0, -8(%rbp)
	.loc 3 18 3
	jmp	.L8
.L9:
	.loc 3 19 16 discriminator 3
	movq	-24(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNK4Node4nextEv
	movq	%rax, -24(%rbp)
	.loc 3 18 3 discriminator 3
	addq	$1, -8(%rbp)
.L8:
	.loc 3 18 22 discriminator 1
	movq	-8(%rbp), %rax
	cmpq	-32(%rbp), %rax
	jl	.L9
.LBE2:
	.loc 3 20 10
	movq	-24(%rbp), %rax
	.loc 3 21 1
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3048:
	.size	_Z4walkPK4Nodel, .-_Z4walkPK4Nodel
	.section	.rodata
.LC0:
	.string	"%ld\n"
	.text
	.globl	main
	.type	main, @function
main:
.LFB3049:
	.loc 3 23 33
	.cfi_startproc
	.cfi_personality 0x9b,DW.ref.__gxx_personality_v0
	.cfi_lsda 0x1b,.LLSDA3049
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	pushq	%rbx
	subq	$136, %rsp
	.cfi_offset 3, -24
	movl	%edi, -132(%rbp)
	movq	%rsi, -144(%rbp)
	.loc 3 24 14
	movq	$524288, -56(%rbp)
	.loc 3 24 44
	cmpl	$1, -132(%rbp)
	jle	.L12
	.loc 3 24 57 discriminator 1
	movq	-144(%rbp), %rax
	addq	$8, %rax
	.loc 3 24 50 discriminator 1
	movq	(%rax), %rax
	movq	%rax, %rdi
	call	atol@PLT
	jmp	.L13
.L12:
	.loc 3 24 44 discriminator 2
	movl	$8000000, %eax
.L13:
	.loc 3 24 27 discriminator 4
	movq	%rax, -64(%rbp)
	.loc 3 25 43 discriminator 4
	movl	$64, %esi
	movl	$524288, %edi
	call	calloc@PLT
	movq	%rax, -72(%rbp)
	.loc 3 26 27 discriminator 4
	leaq	-89(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSaIiEC1Ev
	leaq	-89(%rbp), %rdx
	leaq	-128(%rbp), %rax
	movl	$524288, %esi
	movq	%rax, %rdi
.LEHB0:
	call	_ZNSt6vectorIiSaIiEEC1EmRKS0_
.LEHE0:
	.loc 3 26 27 is_stmt 0 discriminator 2
	leaq	-89(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSaIiED1Ev
	.loc 3 27 22 is_stmt 1 discriminator 2
	leaq	-128(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSt6vectorIiSaIiEE4dataEv
	movq	%rax, -80(%rbp)
.LBB3:
	.loc 3 28 13 discriminator 2
	movq	$0, -24(%rbp)
	.loc 3 28 3 discriminator 2
	jmp	.L14
.L15:
	.loc 3 28 34 discriminator 3
	movq	-24(%rbp), %rax
	.loc 3 28 35 discriminator 3
	leaq	0(,%rax,4), %rdx
	movq	-80(%rbp), %rax
	addq	%rdx, %rax
	.loc 3 28 37 discriminator 3
	movq	-24(%rbp), %rdx
	movl	%edx, (%rax)
	.loc 3 28 3 discriminator 3
	addq	$1, -24(%rbp)
.L14:
	.loc 3 28 22 discriminator 1
	cmpq	$524287, -24(%rbp)
	jle	.L15
.LBE3:
	.loc 3 29 17
	movabsq	$88172645463325252, %rax
	movq	%rax, -32(%rbp)
.LBB4:
	.loc 3 30 13
	movq	$524287, -40(%rbp)
	.loc 3 30 3
	jmp	.L16
.L17:
.LBB5:
	.loc 3 31 12 discriminator 3
	movq	-32(%rbp), %rax
	salq	$13, %rax
	.loc 3 31 7 discriminator 3
	xorq	%rax, -32(%rbp)
	.loc 3 31 26 discriminator 3
	movq	-32(%rbp), %rax
	shrq	$7, %rax
	.loc 3 31 21 discriminator 3
	xorq	%rax, -32(%rbp)
	.loc 3 31 39 discriminator 3
	movq	-32(%rbp), %rax
	salq	$17, %rax
	.loc 3 31 34 discriminator 3
	xorq	%rax, -32(%rbp)
	.loc 3 32 20 discriminator 3
	movq	-40(%rbp), %rax
	addq	$1, %rax
	movq	%rax, %rcx
	.loc 3 32 15 discriminator 3
	movq	-32(%rbp), %rax
	movl	$0, %edx
	divq	%rcx
	movq	%rdx, %rax
	.loc 3 32 9 discriminator 3
	movl	%eax, -84(%rbp)
	.loc 3 32 32 discriminator 3
	movq	-40(%rbp), %rax
	.loc 3 32 33 discriminator 3
	leaq	0(,%rax,4), %rdx
	movq	-80(%rbp), %rax
	addq	%rdx, %rax
	.loc 3 32 26 discriminator 3
	movl	(%rax), %eax
	movl	%eax, -88(%rbp)
	.loc 3 32 45 discriminator 3
	movl	-84(%rbp), %eax
	cltq
	.loc 3 32 46 discriminator 3
	leaq	0(,%rax,4), %rdx
	movq	-80(%rbp), %rax
	addq	%rdx, %rax
	.loc 3 32 38 discriminator 3
	movq	-40(%rbp), %rdx
	.loc 3 32 39 discriminator 3
	leaq	0(,%rdx,4), %rcx
	movq	-80(%rbp), %rdx
	addq	%rcx, %rdx
	.loc 3 32 46 discriminator 3
	movl	(%rax), %eax
	.loc 3 32 41 discriminator 3
	movl	%eax, (%rdx)
	.loc 3 32 51 discriminator 3
	movl	-84(%rbp), %eax
	cltq
	.loc 3 32 52 discriminator 3
	leaq	0(,%rax,4), %rdx
	movq	-80(%rbp), %rax
	addq	%rax, %rdx
	.loc 3 32 54 discriminator 3
	movl	-88(%rbp), %eax
	movl	%eax, (%rdx)
.LBE5:
	.loc 3 30 3 discriminator 3
	subq	$1, -40(%rbp)
.L16:
	.loc 3 30 26 discriminator 1
	cmpq	$0, -40(%rbp)
	jg	.L17
.LBE4:
.LBB6:
	.loc 3 34 13
	movq	$0, -48(%rbp)
	.loc 3 34 3
	jmp	.L18
.L19:
	.loc 3 34 63 discriminator 3
	movq	-48(%rbp), %rax
	leaq	1(%rax), %rdx
	.loc 3 34 68 discriminator 3
	movq	%rdx, %rax
	sarq	$63, %rax
	shrq	$45, %rax
	addq	%rax, %rdx
	andl	$524287, %edx
	subq	%rax, %rdx
	movq	%rdx, %rax
	.loc 3 34 71 discriminator 3
	leaq	0(,%rax,4), %rdx
	movq	-80(%rbp), %rax
	addq	%rdx, %rax
	movl	(%rax), %eax
	cltq
	.loc 3 34 72 discriminator 3
	salq	$6, %rax
	movq	%rax, %rcx
	.loc 3 34 40 discriminator 3
	movq	-48(%rbp), %rax
	.loc 3 34 41 discriminator 3
	leaq	0(,%rax,4), %rdx
	movq	-80(%rbp), %rax
	addq	%rdx, %rax
	movl	(%rax), %eax
	cltq
	.loc 3 34 42 discriminator 3
	salq	$6, %rax
	movq	%rax, %rdx
	movq	-72(%rbp), %rax
	addq	%rdx, %rax
	.loc 3 34 51 discriminator 3
	movq	-72(%rbp), %rdx
	addq	%rcx, %rdx
	.loc 3 34 49 discriminator 3
	movq	%rdx, 8(%rax)
	.loc 3 34 3 discriminator 3
	addq	$1, -48(%rbp)
.L18:
	.loc 3 34 22 discriminator 1
	cmpq	$524287, -48(%rbp)
	jle	.L19
.LBE6:
	.loc 3 35 23
	movq	-64(%rbp), %rdx
	movq	-72(%rbp), %rax
	movq	%rdx, %rsi
	movq	%rax, %rdi
	call	_Z4walkPK4Nodel
	.loc 3 35 38
	subq	-72(%rbp), %rax
	.loc 3 35 9
	sarq	$6, %rax
	movq	%rax, %rsi
	leaq	.LC0(%rip), %rax
	movq	%rax, %rdi
	movl	$0, %eax
.LEHB1:
	call	printf@PLT
.LEHE1:
	.loc 3 36 1
	leaq	-128(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSt6vectorIiSaIiEED1Ev
	movl	$0, %eax
	jmp	.L25
.L23:
	.loc 3 26 27
	movq	%rax, %rbx
	leaq	-89(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSaIiED1Ev
	movq	%rbx, %rax
	movq	%rax, %rdi
.LEHB2:
	call	_Unwind_Resume@PLT
.L24:
	.loc 3 36 1
	movq	%rax, %rbx
	leaq	-128(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSt6vectorIiSaIiEED1Ev
	movq	%rbx, %rax
	movq	%rax, %rdi
	call	_Unwind_Resume@PLT
.LEHE2:
.L25:
	movq	-8(%rbp), %rbx
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3049:
	.globl	__gxx_personality_v0
	.section	.gcc_except_table,"a",@progbits
.LLSDA3049:
	.byte	0xff
	.byte	0xff
	.byte	0x1
	.uleb128 .LLSDACSE3049-.LLSDACSB3049
.LLSDACSB3049:
	.uleb128 .LEHB0-.LFB3049
	.uleb128 .LEHE0-.LEHB0
	.uleb128 .L23-.LFB3049
	.uleb128 0
	.uleb128 .LEHB1-.LFB3049
	.uleb128 .LEHE1-.LEHB1
	.uleb128 .L24-.LFB3049
	.uleb128 0
	.uleb128 .LEHB2-.LFB3049
	.uleb128 .LEHE2-.LEHB2
	.uleb128 0
	.uleb128 0
.LLSDACSE3049:
	.text
	.size	main, .-main
	.section	.text._ZNSaIiEC2Ev,"axG",@progbits,_ZNSaIiEC5Ev,comdat
	.align 2
	.weak	_ZNSaIiEC2Ev
	.type	_ZNSaIiEC2Ev, @function
_ZNSaIiEC2Ev:
.LFB3375:
	.file 4 "/usr/include/c++/12/bits/allocator.h"
	.loc 4 156 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$16, %rsp
	movq	%rdi, -8(%rbp)
.LBB7:
	.loc 4 156 36
	movq	-8(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSt15__new_allocatorIiEC2Ev
.LBE7:
	.loc 4 156 38
	nop
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3375:
	.size	_ZNSaIiEC2Ev, .-_ZNSaIiEC2Ev
	.weak	_ZNSaIiEC1Ev
	.set	_ZNSaIiEC1Ev,_ZNSaIiEC2Ev
	.section	.text._ZNSaIiED2Ev,"axG",@progbits,_ZNSaIiED5Ev,comdat
	.align 2
	.weak	_ZNSaIiED2Ev
	.type	_ZNSaIiED2Ev, @function
_ZNSaIiED2Ev:
.LFB3378:
	.loc 4 174 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$16, %rsp
	movq	%rdi, -8(%rbp)
.LBB8:
	.loc 4 174 39
	movq	-8(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSt15__new_allocatorIiED2Ev
.LBE8:
	nop
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3378:
	.size	_ZNSaIiED2Ev, .-_ZNSaIiED2Ev
	.weak	_ZNSaIiED1Ev
	.set	_ZNSaIiED1Ev,_ZNSaIiED2Ev
	.section	.text._ZNSt6vectorIiSaIiEEC2EmRKS0_,"axG",@progbits,_ZNSt6vectorIiSaIiEEC5EmRKS0_,comdat
	.align 2
	.weak	_ZNSt6vectorIiSaIiEEC2EmRKS0_
	.type	_ZNSt6vectorIiSaIiEEC2EmRKS0_, @function
_ZNSt6vectorIiSaIiEEC2EmRKS0_:
.LFB3381:
	.file 5 "/usr/include/c++/12/bits/stl_vector.h"
	.loc 5 551 7
	.cfi_startproc
	.cfi_personality 0x9b,DW.ref.__gxx_personality_v0
	.cfi_lsda 0x1b,.LLSDA3381
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	pushq	%rbx
	subq	$40, %rsp
	.cfi_offset 3, -24
	movq	%rdi, -24(%rbp)
	movq	%rsi, -32(%rbp)
	movq	%rdx, -40(%rbp)
.LBB9:
	.loc 5 552 47
	movq	-24(%rbp), %rbx
	movq	-40(%rbp), %rdx
	movq	-32(%rbp), %rax
	movq	%rdx, %rsi
	movq	%rax, %rdi
.LEHB3:
	call	_ZNSt6vectorIiSaIiEE17_S_check_init_lenEmRKS0_
	movq	%rax, %rcx
	movq	-40(%rbp), %rax
	movq	%rax, %rdx
	movq	%rcx, %rsi
	movq	%rbx, %rdi
	call	_ZNSt12_Vector_baseIiSaIiEEC2EmRKS0_
.LEHE3:
	.loc 5 553 30
	movq	-32(%rbp), %rdx
	movq	-24(%rbp), %rax
	movq	%rdx, %rsi
	movq	%rax, %rdi
.LEHB4:
	call	_ZNSt6vectorIiSaIiEE21_M_default_initializeEm
.LEHE4:
.LBE9:
	.loc 5 553 37
	jmp	.L31
.L30:
.LBB10:
	movq	%rax, %rbx
	movq	-24(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSt12_Vector_baseIiSaIiEED2Ev
	movq	%rbx, %rax
	movq	%rax, %rdi
.LEHB5:
	call	_Unwind_Resume@PLT
.LEHE5:
.L31:
.LBE10:
	movq	-8(%rbp), %rbx
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3381:
	.section	.gcc_except_table
.LLSDA3381:
	.byte	0xff
	.byte	0xff
	.byte	0x1
	.uleb128 .LLSDACSE3381-.LLSDACSB3381
.LLSDACSB3381:
	.uleb128 .LEHB3-.LFB3381
	.uleb128 .LEHE3-.LEHB3
	.uleb128 0
	.uleb128 0
	.uleb128 .LEHB4-.LFB3381
	.uleb128 .LEHE4-.LEHB4
	.uleb128 .L30-.LFB3381
	.uleb128 0
	.uleb128 .LEHB5-.LFB3381
	.uleb128 .LEHE5-.LEHB5
	.uleb128 0
	.uleb128 0
.LLSDACSE3381:
	.section	.text._ZNSt6vectorIiSaIiEEC2EmRKS0_,"axG",@progbits,_ZNSt6vectorIiSaIiEEC5EmRKS0_,comdat
	.size	_ZNSt6vectorIiSaIiEEC2EmRKS0_, .-_ZNSt6vectorIiSaIiEEC2EmRKS0_
	.weak	_ZNSt6vectorIiSaIiEEC1EmRKS0_
	.set	_ZNSt6vectorIiSaIiEEC1EmRKS0_,_ZNSt6vectorIiSaIiEEC2EmRKS0_
	.section	.text._ZNSt6vectorIiSaIiEED2Ev,"axG",@progbits,_ZNSt6vectorIiSaIiEED5Ev,comdat
	.align 2
	.weak	_ZNSt6vectorIiSaIiEED2Ev
	.type	_ZNSt6vectorIiSaIiEED2Ev, @function
_ZNSt6vectorIiSaIiEED2Ev:
.LFB3384:
	.loc 5 728 7
	.cfi_startproc
	.cfi_personality 0x9b,DW.ref.__gxx_personality_v0
	.cfi_lsda 0x1b,.LLSDA3384
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$16, %rsp
	movq	%rdi, -8(%rbp)
.LBB11:
	.loc 5 731 28
	movq	-8(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSt12_Vector_baseIiSaIiEE19_M_get_Tp_allocatorEv
	movq	%rax, %rdx
	.loc 5 730 15
	movq	-8(%rbp), %rax
	movq	8(%rax), %rcx
	movq	-8(%rbp), %rax
	movq	(%rax), %rax
	movq	%rcx, %rsi
	movq	%rax, %rdi
	call	_ZSt8_DestroyIPiiEvT_S1_RSaIT0_E
	.loc 5 733 7
	movq	-8(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSt12_Vector_baseIiSaIiEED2Ev
.LBE11:
	nop
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3384:
	.section	.gcc_except_table
.LLSDA3384:
	.byte	0xff
	.byte	0xff
	.byte	0x1
	.uleb128 .LLSDACSE3384-.LLSDACSB3384
.LLSDACSB3384:
.LLSDACSE3384:
	.section	.text._ZNSt6vectorIiSaIiEED2Ev,"axG",@progbits,_ZNSt6vectorIiSaIiEED5Ev,comdat
	.size	_ZNSt6vectorIiSaIiEED2Ev, .-_ZNSt6vectorIiSaIiEED2Ev
	.weak	_ZNSt6vectorIiSaIiEED1Ev
	.set	_ZNSt6vectorIiSaIiEED1Ev,_ZNSt6vectorIiSaIiEED2Ev
	.section	.text._ZNSt6vectorIiSaIiEE4dataEv,"axG",@progbits,_ZNSt6vectorIiSaIiEE4dataEv,comdat
	.align 2
	.weak	_ZNSt6vectorIiSaIiEE4dataEv
	.type	_ZNSt6vectorIiSaIiEE4dataEv, @function
_ZNSt6vectorIiSaIiEE4dataEv:
.LFB3386:
	.loc 5 1255 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$16, %rsp
	movq	%rdi, -8(%rbp)
	.loc 5 1256 27
	movq	-8(%rbp), %rax
	movq	(%rax), %rdx
	movq	-8(%rbp), %rax
	movq	%rdx, %rsi
	movq	%rax, %rdi
	call	_ZNKSt6vectorIiSaIiEE11_M_data_ptrIiEEPT_S4_
	.loc 5 1256 53
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3386:
	.size	_ZNSt6vectorIiSaIiEE4dataEv, .-_ZNSt6vectorIiSaIiEE4dataEv
	.section	.text._ZNSt15__new_allocatorIiEC2Ev,"axG",@progbits,_ZNSt15__new_allocatorIiEC5Ev,comdat
	.align 2
	.weak	_ZNSt15__new_allocatorIiEC2Ev
	.type	_ZNSt15__new_allocatorIiEC2Ev, @function
_ZNSt15__new_allocatorIiEC2Ev:
.LFB3545:
	.file 6 "/usr/include/c++/12/bits/new_allocator.h"
	.loc 6 80 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	movq	%rdi, -8(%rbp)
	.loc 6 80 49
	nop
	popq	%rbp
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3545:
	.size	_ZNSt15__new_allocatorIiEC2Ev, .-_ZNSt15__new_allocatorIiEC2Ev
	.weak	_ZNSt15__new_allocatorIiEC1Ev
	.set	_ZNSt15__new_allocatorIiEC1Ev,_ZNSt15__new_allocatorIiEC2Ev
	.section	.text._ZNSt15__new_allocatorIiED2Ev,"axG",@progbits,_ZNSt15__new_allocatorIiED5Ev,comdat
	.align 2
	.weak	_ZNSt15__new_allocatorIiED2Ev
	.type	_ZNSt15__new_allocatorIiED2Ev, @function
_ZNSt15__new_allocatorIiED2Ev:
.LFB3548:
	.loc 6 90 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	movq	%rdi, -8(%rbp)
	.loc 6 90 50
	nop
	popq	%rbp
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3548:
	.size	_ZNSt15__new_allocatorIiED2Ev, .-_ZNSt15__new_allocatorIiED2Ev
	.weak	_ZNSt15__new_allocatorIiED1Ev
	.set	_ZNSt15__new_allocatorIiED1Ev,_ZNSt15__new_allocatorIiED2Ev
	.section	.rodata
	.align 8
.LC1:
	.string	"cannot create std::vector larger than max_size()"
	.section	.text._ZNSt6vectorIiSaIiEE17_S_check_init_lenEmRKS0_,"axG",@progbits,_ZNSt6vectorIiSaIiEE17_S_check_init_lenEmRKS0_,comdat
	.weak	_ZNSt6vectorIiSaIiEE17_S_check_init_lenEmRKS0_
	.type	_ZNSt6vectorIiSaIiEE17_S_check_init_lenEmRKS0_, @function
_ZNSt6vectorIiSaIiEE17_S_check_init_lenEmRKS0_:
.LFB3550:
	.loc 5 1902 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	pushq	%rbx
	subq	$40, %rsp
	.cfi_offset 3, -24
	movq	%rdi, -40(%rbp)
	movq	%rsi, -48(%rbp)
	.loc 5 1904 24
	movq	-48(%rbp), %rdx
	leaq	-17(%rbp), %rax
	movq	%rdx, %rsi
	movq	%rax, %rdi
	call	_ZNSaIiEC1ERKS_
	.loc 5 1904 23
	leaq	-17(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSt6vectorIiSaIiEE11_S_max_sizeERKS0_
	.loc 5 1904 10
	cmpq	-40(%rbp), %rax
	setb	%bl
	.loc 5 1904 24
	leaq	-17(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSaIiED1Ev
	.loc 5 1904 2
	testb	%bl, %bl
	je	.L38
	.loc 5 1905 24
	leaq	.LC1(%rip), %rax
	movq	%rax, %rdi
	call	_ZSt20__throw_length_errorPKc@PLT
.L38:
	.loc 5 1907 9
	movq	-40(%rbp), %rax
	.loc 5 1908 7
	movq	-8(%rbp), %rbx
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3550:
	.size	_ZNSt6vectorIiSaIiEE17_S_check_init_lenEmRKS0_, .-_ZNSt6vectorIiSaIiEE17_S_check_init_lenEmRKS0_
	.section	.text._ZNSt12_Vector_baseIiSaIiEE12_Vector_implD2Ev,"axG",@progbits,_ZNSt12_Vector_baseIiSaIiEE12_Vector_implD5Ev,comdat
	.align 2
	.weak	_ZNSt12_Vector_baseIiSaIiEE12_Vector_implD2Ev
	.type	_ZNSt12_Vector_baseIiSaIiEE12_Vector_implD2Ev, @function
_ZNSt12_Vector_baseIiSaIiEE12_Vector_implD2Ev:
.LFB3553:
	.loc 5 133 14
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$16, %rsp
	movq	%rdi, -8(%rbp)
.LBB12:
	.loc 5 133 14
	movq	-8(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSaIiED2Ev
.LBE12:
	nop
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3553:
	.size	_ZNSt12_Vector_baseIiSaIiEE12_Vector_implD2Ev, .-_ZNSt12_Vector_baseIiSaIiEE12_Vector_implD2Ev
	.weak	_ZNSt12_Vector_baseIiSaIiEE12_Vector_implD1Ev
	.set	_ZNSt12_Vector_baseIiSaIiEE12_Vector_implD1Ev,_ZNSt12_Vector_baseIiSaIiEE12_Vector_implD2Ev
	.section	.text._ZNSt12_Vector_baseIiSaIiEEC2EmRKS0_,"axG",@progbits,_ZNSt12_Vector_baseIiSaIiEEC5EmRKS0_,comdat
	.align 2
	.weak	_ZNSt12_Vector_baseIiSaIiEEC2EmRKS0_
	.type	_ZNSt12_Vector_baseIiSaIiEEC2EmRKS0_, @function
_ZNSt12_Vector_baseIiSaIiEEC2EmRKS0_:
.LFB3555:
	.loc 5 330 7
	.cfi_startproc
	.cfi_personality 0x9b,DW.ref.__gxx_personality_v0
	.cfi_lsda 0x1b,.LLSDA3555
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	pushq	%rbx
	subq	$40, %rsp
	.cfi_offset 3, -24
	movq	%rdi, -24(%rbp)
	movq	%rsi, -32(%rbp)
	movq	%rdx, -40(%rbp)
.LBB13:
	.loc 5 331 9
	movq	-24(%rbp), %rax
	movq	-40(%rbp), %rdx
	movq	%rdx, %rsi
	movq	%rax, %rdi
	call	_ZNSt12_Vector_baseIiSaIiEE12_Vector_implC1ERKS0_
	.loc 5 332 26
	movq	-32(%rbp), %rdx
	movq	-24(%rbp), %rax
	movq	%rdx, %rsi
	movq	%rax, %rdi
.LEHB6:
	call	_ZNSt12_Vector_baseIiSaIiEE17_M_create_storageEm
.LEHE6:
.LBE13:
	.loc 5 332 33
	jmp	.L44
.L43:
.LBB14:
	movq	%rax, %rbx
	movq	-24(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSt12_Vector_baseIiSaIiEE12_Vector_implD1Ev
	movq	%rbx, %rax
	movq	%rax, %rdi
.LEHB7:
	call	_Unwind_Resume@PLT
.LEHE7:
.L44:
.LBE14:
	movq	-8(%rbp), %rbx
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3555:
	.section	.gcc_except_table
.LLSDA3555:
	.byte	0xff
	.byte	0xff
	.byte	0x1
	.uleb128 .LLSDACSE3555-.LLSDACSB3555
.LLSDACSB3555:
	.uleb128 .LEHB6-.LFB3555
	.uleb128 .LEHE6-.LEHB6
	.uleb128 .L43-.LFB3555
	.uleb128 0
	.uleb128 .LEHB7-.LFB3555
	.uleb128 .LEHE7-.LEHB7
	.uleb128 0
	.uleb128 0
.LLSDACSE3555:
	.section	.text._ZNSt12_Vector_baseIiSaIiEEC2EmRKS0_,"axG",@progbits,_ZNSt12_Vector_baseIiSaIiEEC5EmRKS0_,comdat
	.size	_ZNSt12_Vector_baseIiSaIiEEC2EmRKS0_, .-_ZNSt12_Vector_baseIiSaIiEEC2EmRKS0_
	.weak	_ZNSt12_Vector_baseIiSaIiEEC1EmRKS0_
	.set	_ZNSt12_Vector_baseIiSaIiEEC1EmRKS0_,_ZNSt12_Vector_baseIiSaIiEEC2EmRKS0_
	.section	.text._ZNSt12_Vector_baseIiSaIiEED2Ev,"axG",@progbits,_ZNSt12_Vector_baseIiSaIiEED5Ev,comdat
	.align 2
	.weak	_ZNSt12_Vector_baseIiSaIiEED2Ev
	.type	_ZNSt12_Vector_baseIiSaIiEED2Ev, @function
_ZNSt12_Vector_baseIiSaIiEED2Ev:
.LFB3558:
	.loc 5 364 7
	.cfi_startproc
	.cfi_personality 0x9b,DW.ref.__gxx_personality_v0
	.cfi_lsda 0x1b,.LLSDA3558
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$16, %rsp
	movq	%rdi, -8(%rbp)
.LBB15:
	.loc 5 367 17
	movq	-8(%rbp), %rax
	movq	16(%rax), %rdx
	.loc 5 367 45
	movq	-8(%rbp), %rax
	movq	(%rax), %rax
	.loc 5 367 35
	subq	%rax, %rdx
	movq	%rdx, %rax
	sarq	$2, %rax
	.loc 5 366 15
	movq	%rax, %rdx
	movq	-8(%rbp), %rax
	movq	(%rax), %rcx
	movq	-8(%rbp), %rax
	movq	%rcx, %rsi
	movq	%rax, %rdi
	call	_ZNSt12_Vector_baseIiSaIiEE13_M_deallocateEPim
	.loc 5 368 7
	movq	-8(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSt12_Vector_baseIiSaIiEE12_Vector_implD1Ev
.LBE15:
	nop
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3558:
	.section	.gcc_except_table
.LLSDA3558:
	.byte	0xff
	.byte	0xff
	.byte	0x1
	.uleb128 .LLSDACSE3558-.LLSDACSB3558
.LLSDACSB3558:
.LLSDACSE3558:
	.section	.text._ZNSt12_Vector_baseIiSaIiEED2Ev,"axG",@progbits,_ZNSt12_Vector_baseIiSaIiEED5Ev,comdat
	.size	_ZNSt12_Vector_baseIiSaIiEED2Ev, .-_ZNSt12_Vector_baseIiSaIiEED2Ev
	.weak	_ZNSt12_Vector_baseIiSaIiEED1Ev
	.set	_ZNSt12_Vector_baseIiSaIiEED1Ev,_ZNSt12_Vector_baseIiSaIiEED2Ev
	.section	.text._ZNSt6vectorIiSaIiEE21_M_default_initializeEm,"axG",@progbits,_ZNSt6vectorIiSaIiEE21_M_default_initializeEm,comdat
	.align 2
	.weak	_ZNSt6vectorIiSaIiEE21_M_default_initializeEm
	.type	_ZNSt6vectorIiSaIiEE21_M_default_initializeEm, @function
_ZNSt6vectorIiSaIiEE21_M_default_initializeEm:
.LFB3560:
	.loc 5 1710 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$16, %rsp
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	.loc 5 1714 28
	movq	-8(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSt12_Vector_baseIiSaIiEE19_M_get_Tp_allocatorEv
	movq	%rax, %rdx
	.loc 5 1713 36
	movq	-8(%rbp), %rax
	movq	(%rax), %rax
	movq	-16(%rbp), %rcx
	movq	%rcx, %rsi
	movq	%rax, %rdi
	call	_ZSt27__uninitialized_default_n_aIPimiET_S1_T0_RSaIT1_E
	.loc 5 1712 26
	movq	-8(%rbp), %rdx
	movq	%rax, 8(%rdx)
	.loc 5 1715 7
	nop
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3560:
	.size	_ZNSt6vectorIiSaIiEE21_M_default_initializeEm, .-_ZNSt6vectorIiSaIiEE21_M_default_initializeEm
	.section	.text._ZNSt12_Vector_baseIiSaIiEE19_M_get_Tp_allocatorEv,"axG",@progbits,_ZNSt12_Vector_baseIiSaIiEE19_M_get_Tp_allocatorEv,comdat
	.align 2
	.weak	_ZNSt12_Vector_baseIiSaIiEE19_M_get_Tp_allocatorEv
	.type	_ZNSt12_Vector_baseIiSaIiEE19_M_get_Tp_allocatorEv, @function
_ZNSt12_Vector_baseIiSaIiEE19_M_get_Tp_allocatorEv:
.LFB3561:
	.loc 5 298 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	movq	%rdi, -8(%rbp)
	.loc 5 299 22
	movq	-8(%rbp), %rax
	.loc 5 299 31
	popq	%rbp
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3561:
	.size	_ZNSt12_Vector_baseIiSaIiEE19_M_get_Tp_allocatorEv, .-_ZNSt12_Vector_baseIiSaIiEE19_M_get_Tp_allocatorEv
	.section	.text._ZSt8_DestroyIPiiEvT_S1_RSaIT0_E,"axG",@progbits,_ZSt8_DestroyIPiiEvT_S1_RSaIT0_E,comdat
	.weak	_ZSt8_DestroyIPiiEvT_S1_RSaIT0_E
	.type	_ZSt8_DestroyIPiiEvT_S1_RSaIT0_E, @function
_ZSt8_DestroyIPiiEvT_S1_RSaIT0_E:
.LFB3562:
	.file 7 "/usr/include/c++/12/bits/alloc_traits.h"
	.loc 7 847 5
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$32, %rsp
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	movq	%rdx, -24(%rbp)
	.loc 7 850 15
	movq	-16(%rbp), %rdx
	movq	-8(%rbp), %rax
	movq	%rdx, %rsi
	movq	%rax, %rdi
	call	_ZSt8_DestroyIPiEvT_S1_
	.loc 7 851 5
	nop
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3562:
	.size	_ZSt8_DestroyIPiiEvT_S1_RSaIT0_E, .-_ZSt8_DestroyIPiiEvT_S1_RSaIT0_E
	.section	.text._ZNKSt6vectorIiSaIiEE11_M_data_ptrIiEEPT_S4_,"axG",@progbits,_ZNKSt6vectorIiSaIiEE11_M_data_ptrIiEEPT_S4_,comdat
	.align 2
	.weak	_ZNKSt6vectorIiSaIiEE11_M_data_ptrIiEEPT_S4_
	.type	_ZNKSt6vectorIiSaIiEE11_M_data_ptrIiEEPT_S4_, @function
_ZNKSt6vectorIiSaIiEE11_M_data_ptrIiEEPT_S4_:
.LFB3563:
	.loc 5 1985 2
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	.loc 5 1986 11
	movq	-16(%rbp), %rax
	.loc 5 1986 18
	popq	%rbp
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3563:
	.size	_ZNKSt6vectorIiSaIiEE11_M_data_ptrIiEEPT_S4_, .-_ZNKSt6vectorIiSaIiEE11_M_data_ptrIiEEPT_S4_
	.section	.text._ZNSt6vectorIiSaIiEE11_S_max_sizeERKS0_,"axG",@progbits,_ZNSt6vectorIiSaIiEE11_S_max_sizeERKS0_,comdat
	.weak	_ZNSt6vectorIiSaIiEE11_S_max_sizeERKS0_
	.type	_ZNSt6vectorIiSaIiEE11_S_max_sizeERKS0_, @function
_ZNSt6vectorIiSaIiEE11_S_max_sizeERKS0_:
.LFB3662:
	.loc 5 1911 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$32, %rsp
	movq	%rdi, -24(%rbp)
	.loc 5 1916 15
	movabsq	$2305843009213693951, %rax
	movq	%rax, -8(%rbp)
	.loc 5 1918 51
	movq	-24(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSt16allocator_traitsISaIiEE8max_sizeERKS0_
	.loc 5 1918 15
	movq	%rax, -16(%rbp)
	.loc 5 1919 19
	leaq	-16(%rbp), %rdx
	leaq	-8(%rbp), %rax
	movq	%rdx, %rsi
	movq	%rax, %rdi
	call	_ZSt3minImERKT_S2_S2_
	.loc 5 1919 41
	movq	(%rax), %rax
	.loc 5 1920 7
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3662:
	.size	_ZNSt6vectorIiSaIiEE11_S_max_sizeERKS0_, .-_ZNSt6vectorIiSaIiEE11_S_max_sizeERKS0_
	.section	.text._ZNSaIiEC2ERKS_,"axG",@progbits,_ZNSaIiEC5ERKS_,comdat
	.align 2
	.weak	_ZNSaIiEC2ERKS_
	.type	_ZNSaIiEC2ERKS_, @function
_ZNSaIiEC2ERKS_:
.LFB3664:
	.loc 4 159 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$16, %rsp
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
.LBB16:
	.loc 4 160 34
	movq	-16(%rbp), %rdx
	movq	-8(%rbp), %rax
	movq	%rdx, %rsi
	movq	%rax, %rdi
	call	_ZNSt15__new_allocatorIiEC2ERKS0_
.LBE16:
	.loc 4 160 38
	nop
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3664:
	.size	_ZNSaIiEC2ERKS_, .-_ZNSaIiEC2ERKS_
	.weak	_ZNSaIiEC1ERKS_
	.set	_ZNSaIiEC1ERKS_,_ZNSaIiEC2ERKS_
	.section	.text._ZNSt12_Vector_baseIiSaIiEE12_Vector_implC2ERKS0_,"axG",@progbits,_ZNSt12_Vector_baseIiSaIiEE12_Vector_implC5ERKS0_,comdat
	.align 2
	.weak	_ZNSt12_Vector_baseIiSaIiEE12_Vector_implC2ERKS0_
	.type	_ZNSt12_Vector_baseIiSaIiEE12_Vector_implC2ERKS0_, @function
_ZNSt12_Vector_baseIiSaIiEE12_Vector_implC2ERKS0_:
.LFB3667:
	.loc 5 143 2
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$16, %rsp
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
.LBB17:
	.loc 5 144 22
	movq	-16(%rbp), %rdx
	movq	-8(%rbp), %rax
	movq	%rdx, %rsi
	movq	%rax, %rdi
	call	_ZNSaIiEC2ERKS_
	movq	-8(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNSt12_Vector_baseIiSaIiEE17_Vector_impl_dataC2Ev
.LBE17:
	.loc 5 145 4
	nop
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3667:
	.size	_ZNSt12_Vector_baseIiSaIiEE12_Vector_implC2ERKS0_, .-_ZNSt12_Vector_baseIiSaIiEE12_Vector_implC2ERKS0_
	.weak	_ZNSt12_Vector_baseIiSaIiEE12_Vector_implC1ERKS0_
	.set	_ZNSt12_Vector_baseIiSaIiEE12_Vector_implC1ERKS0_,_ZNSt12_Vector_baseIiSaIiEE12_Vector_implC2ERKS0_
	.section	.text._ZNSt12_Vector_baseIiSaIiEE17_M_create_storageEm,"axG",@progbits,_ZNSt12_Vector_baseIiSaIiEE17_M_create_storageEm,comdat
	.align 2
	.weak	_ZNSt12_Vector_baseIiSaIiEE17_M_create_storageEm
	.type	_ZNSt12_Vector_baseIiSaIiEE17_M_create_storageEm, @function
_ZNSt12_Vector_baseIiSaIiEE17_M_create_storageEm:
.LFB3669:
	.loc 5 393 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$16, %rsp
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	.loc 5 395 44
	movq	-16(%rbp), %rdx
	movq	-8(%rbp), %rax
	movq	%rdx, %rsi
	movq	%rax, %rdi
	call	_ZNSt12_Vector_baseIiSaIiEE11_M_allocateEm
	.loc 5 395 25
	movq	-8(%rbp), %rdx
	movq	%rax, (%rdx)
	.loc 5 396 42
	movq	-8(%rbp), %rax
	movq	(%rax), %rdx
	.loc 5 396 26
	movq	-8(%rbp), %rax
	movq	%rdx, 8(%rax)
	.loc 5 397 50
	movq	-8(%rbp), %rax
	movq	(%rax), %rax
	.loc 5 397 59
	movq	-16(%rbp), %rdx
	salq	$2, %rdx
	addq	%rax, %rdx
	.loc 5 397 34
	movq	-8(%rbp), %rax
	movq	%rdx, 16(%rax)
	.loc 5 398 7
	nop
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3669:
	.size	_ZNSt12_Vector_baseIiSaIiEE17_M_create_storageEm, .-_ZNSt12_Vector_baseIiSaIiEE17_M_create_storageEm
	.section	.text._ZNSt12_Vector_baseIiSaIiEE13_M_deallocateEPim,"axG",@progbits,_ZNSt12_Vector_baseIiSaIiEE13_M_deallocateEPim,comdat
	.align 2
	.weak	_ZNSt12_Vector_baseIiSaIiEE13_M_deallocateEPim
	.type	_ZNSt12_Vector_baseIiSaIiEE13_M_deallocateEPim, @function
_ZNSt12_Vector_baseIiSaIiEE13_M_deallocateEPim:
.LFB3670:
	.loc 5 383 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$32, %rsp
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	movq	%rdx, -24(%rbp)
	.loc 5 386 2
	cmpq	$0, -16(%rbp)
	je	.L59
	.loc 5 387 20
	movq	-8(%rbp), %rax
	.loc 5 387 19
	movq	-24(%rbp), %rdx
	movq	-16(%rbp), %rcx
	movq	%rcx, %rsi
	movq	%rax, %rdi
	call	_ZNSt16allocator_traitsISaIiEE10deallocateERS0_Pim
.L59:
	.loc 5 388 7
	nop
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3670:
	.size	_ZNSt12_Vector_baseIiSaIiEE13_M_deallocateEPim, .-_ZNSt12_Vector_baseIiSaIiEE13_M_deallocateEPim
	.section	.text._ZSt27__uninitialized_default_n_aIPimiET_S1_T0_RSaIT1_E,"axG",@progbits,_ZSt27__uninitialized_default_n_aIPimiET_S1_T0_RSaIT1_E,comdat
	.weak	_ZSt27__uninitialized_default_n_aIPimiET_S1_T0_RSaIT1_E
	.type	_ZSt27__uninitialized_default_n_aIPimiET_S1_T0_RSaIT1_E, @function
_ZSt27__uninitialized_default_n_aIPimiET_S1_T0_RSaIT1_E:
.LFB3671:
	.file 8 "/usr/include/c++/12/bits/stl_uninitialized.h"
	.loc 8 764 5
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$32, %rsp
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	movq	%rdx, -24(%rbp)
	.loc 8 766 44
	movq	-16(%rbp), %rdx
	movq	-8(%rbp), %rax
	movq	%rdx, %rsi
	movq	%rax, %rdi
	call	_ZSt25__uninitialized_default_nIPimET_S1_T0_
	.loc 8 766 60
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3671:
	.size	_ZSt27__uninitialized_default_n_aIPimiET_S1_T0_RSaIT1_E, .-_ZSt27__uninitialized_default_n_aIPimiET_S1_T0_RSaIT1_E
	.section	.text._ZSt8_DestroyIPiEvT_S1_,"axG",@progbits,_ZSt8_DestroyIPiEvT_S1_,comdat
	.weak	_ZSt8_DestroyIPiEvT_S1_
	.type	_ZSt8_DestroyIPiEvT_S1_, @function
_ZSt8_DestroyIPiEvT_S1_:
.LFB3672:
	.file 9 "/usr/include/c++/12/bits/stl_construct.h"
	.loc 9 182 5
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$16, %rsp
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	.loc 9 196 11
	movq	-16(%rbp), %rdx
	movq	-8(%rbp), %rax
	movq	%rdx, %rsi
	movq	%rax, %rdi
	call	_ZNSt12_Destroy_auxILb1EE9__destroyIPiEEvT_S3_
	.loc 9 197 5
	nop
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3672:
	.size	_ZSt8_DestroyIPiEvT_S1_, .-_ZSt8_DestroyIPiEvT_S1_
	.section	.text._ZNSt16allocator_traitsISaIiEE8max_sizeERKS0_,"axG",@progbits,_ZNSt16allocator_traitsISaIiEE8max_sizeERKS0_,comdat
	.weak	_ZNSt16allocator_traitsISaIiEE8max_sizeERKS0_
	.type	_ZNSt16allocator_traitsISaIiEE8max_sizeERKS0_, @function
_ZNSt16allocator_traitsISaIiEE8max_sizeERKS0_:
.LFB3740:
	.loc 7 547 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$16, %rsp
	movq	%rdi, -8(%rbp)
	.loc 7 550 21
	movq	-8(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNKSt15__new_allocatorIiE8max_sizeEv
	.loc 7 554 7
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3740:
	.size	_ZNSt16allocator_traitsISaIiEE8max_sizeERKS0_, .-_ZNSt16allocator_traitsISaIiEE8max_sizeERKS0_
	.section	.text._ZSt3minImERKT_S2_S2_,"axG",@progbits,_ZSt3minImERKT_S2_S2_,comdat
	.weak	_ZSt3minImERKT_S2_S2_
	.type	_ZSt3minImERKT_S2_S2_, @function
_ZSt3minImERKT_S2_S2_:
.LFB3741:
	.loc 1 230 5
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	.loc 1 235 15
	movq	-16(%rbp), %rax
	movq	(%rax), %rdx
	movq	-8(%rbp), %rax
	movq	(%rax), %rax
	.loc 1 235 7
	cmpq	%rax, %rdx
	jnb	.L66
	.loc 1 236 9
	movq	-16(%rbp), %rax
	jmp	.L67
.L66:
	.loc 1 237 14
	movq	-8(%rbp), %rax
.L67:
	.loc 1 238 5
	popq	%rbp
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3741:
	.size	_ZSt3minImERKT_S2_S2_, .-_ZSt3minImERKT_S2_S2_
	.section	.text._ZNSt15__new_allocatorIiEC2ERKS0_,"axG",@progbits,_ZNSt15__new_allocatorIiEC5ERKS0_,comdat
	.align 2
	.weak	_ZNSt15__new_allocatorIiEC2ERKS0_
	.type	_ZNSt15__new_allocatorIiEC2ERKS0_, @function
_ZNSt15__new_allocatorIiEC2ERKS0_:
.LFB3743:
	.loc 6 83 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	.loc 6 83 71
	nop
	popq	%rbp
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3743:
	.size	_ZNSt15__new_allocatorIiEC2ERKS0_, .-_ZNSt15__new_allocatorIiEC2ERKS0_
	.weak	_ZNSt15__new_allocatorIiEC1ERKS0_
	.set	_ZNSt15__new_allocatorIiEC1ERKS0_,_ZNSt15__new_allocatorIiEC2ERKS0_
	.section	.text._ZNSt12_Vector_baseIiSaIiEE17_Vector_impl_dataC2Ev,"axG",@progbits,_ZNSt12_Vector_baseIiSaIiEE17_Vector_impl_dataC5Ev,comdat
	.align 2
	.weak	_ZNSt12_Vector_baseIiSaIiEE17_Vector_impl_dataC2Ev
	.type	_ZNSt12_Vector_baseIiSaIiEE17_Vector_impl_dataC2Ev, @function
_ZNSt12_Vector_baseIiSaIiEE17_Vector_impl_dataC2Ev:
.LFB3746:
	.loc 5 99 2
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	movq	%rdi, -8(%rbp)
.LBB18:
	.loc 5 100 4
	movq	-8(%rbp), %rax
	movq	$0, (%rax)
	.loc 5 100 16
	movq	-8(%rbp), %rax
	movq	$0, 8(%rax)
	.loc 5 100 29
	movq	-8(%rbp), %rax
	movq	$0, 16(%rax)
.LBE18:
	.loc 5 101 4
	nop
	popq	%rbp
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3746:
	.size	_ZNSt12_Vector_baseIiSaIiEE17_Vector_impl_dataC2Ev, .-_ZNSt12_Vector_baseIiSaIiEE17_Vector_impl_dataC2Ev
	.weak	_ZNSt12_Vector_baseIiSaIiEE17_Vector_impl_dataC1Ev
	.set	_ZNSt12_Vector_baseIiSaIiEE17_Vector_impl_dataC1Ev,_ZNSt12_Vector_baseIiSaIiEE17_Vector_impl_dataC2Ev
	.section	.text._ZNSt12_Vector_baseIiSaIiEE11_M_allocateEm,"axG",@progbits,_ZNSt12_Vector_baseIiSaIiEE11_M_allocateEm,comdat
	.align 2
	.weak	_ZNSt12_Vector_baseIiSaIiEE11_M_allocateEm
	.type	_ZNSt12_Vector_baseIiSaIiEE11_M_allocateEm, @function
_ZNSt12_Vector_baseIiSaIiEE11_M_allocateEm:
.LFB3748:
	.loc 5 375 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$16, %rsp
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	.loc 5 378 18
	cmpq	$0, -16(%rbp)
	je	.L71
	.loc 5 378 34 discriminator 1
	movq	-8(%rbp), %rax
	.loc 5 378 33 discriminator 1
	movq	-16(%rbp), %rdx
	movq	%rdx, %rsi
	movq	%rax, %rdi
	call	_ZNSt16allocator_traitsISaIiEE8allocateERS0_m
	.loc 5 378 58 discriminator 1
	jmp	.L73
.L71:
	.loc 5 378 18 discriminator 2
	movl	$0, %eax
.L73:
	.loc 5 379 7 discriminator 5
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3748:
	.size	_ZNSt12_Vector_baseIiSaIiEE11_M_allocateEm, .-_ZNSt12_Vector_baseIiSaIiEE11_M_allocateEm
	.section	.text._ZNSt16allocator_traitsISaIiEE10deallocateERS0_Pim,"axG",@progbits,_ZNSt16allocator_traitsISaIiEE10deallocateERS0_Pim,comdat
	.weak	_ZNSt16allocator_traitsISaIiEE10deallocateERS0_Pim
	.type	_ZNSt16allocator_traitsISaIiEE10deallocateERS0_Pim, @function
_ZNSt16allocator_traitsISaIiEE10deallocateERS0_Pim:
.LFB3749:
	.loc 7 495 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$32, %rsp
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	movq	%rdx, -24(%rbp)
	.loc 7 496 23
	movq	-24(%rbp), %rdx
	movq	-16(%rbp), %rcx
	movq	-8(%rbp), %rax
	movq	%rcx, %rsi
	movq	%rax, %rdi
	call	_ZNSt15__new_allocatorIiE10deallocateEPim
	.loc 7 496 35
	nop
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3749:
	.size	_ZNSt16allocator_traitsISaIiEE10deallocateERS0_Pim, .-_ZNSt16allocator_traitsISaIiEE10deallocateERS0_Pim
	.section	.text._ZSt25__uninitialized_default_nIPimET_S1_T0_,"axG",@progbits,_ZSt25__uninitialized_default_nIPimET_S1_T0_,comdat
	.weak	_ZSt25__uninitialized_default_nIPimET_S1_T0_
	.type	_ZSt25__uninitialized_default_nIPimET_S1_T0_, @function
_ZSt25__uninitialized_default_nIPimET_S1_T0_:
.LFB3750:
	.loc 8 691 5
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$32, %rsp
	movq	%rdi, -24(%rbp)
	movq	%rsi, -32(%rbp)
	.loc 8 696 22
	movb	$1, -1(%rbp)
	.loc 8 701 20
	movq	-32(%rbp), %rdx
	movq	-24(%rbp), %rax
	movq	%rdx, %rsi
	movq	%rax, %rdi
	call	_ZNSt27__uninitialized_default_n_1ILb1EE18__uninit_default_nIPimEET_S3_T0_
	.loc 8 702 5
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3750:
	.size	_ZSt25__uninitialized_default_nIPimET_S1_T0_, .-_ZSt25__uninitialized_default_nIPimET_S1_T0_
	.section	.text._ZNSt12_Destroy_auxILb1EE9__destroyIPiEEvT_S3_,"axG",@progbits,_ZNSt12_Destroy_auxILb1EE9__destroyIPiEEvT_S3_,comdat
	.weak	_ZNSt12_Destroy_auxILb1EE9__destroyIPiEEvT_S3_
	.type	_ZNSt12_Destroy_auxILb1EE9__destroyIPiEEvT_S3_, @function
_ZNSt12_Destroy_auxILb1EE9__destroyIPiEEvT_S3_:
.LFB3751:
	.loc 9 172 9
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	.loc 9 172 57
	nop
	popq	%rbp
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3751:
	.size	_ZNSt12_Destroy_auxILb1EE9__destroyIPiEEvT_S3_, .-_ZNSt12_Destroy_auxILb1EE9__destroyIPiEEvT_S3_
	.section	.text._ZNKSt15__new_allocatorIiE8max_sizeEv,"axG",@progbits,_ZNKSt15__new_allocatorIiE8max_sizeEv,comdat
	.align 2
	.weak	_ZNKSt15__new_allocatorIiE8max_sizeEv
	.type	_ZNKSt15__new_allocatorIiE8max_sizeEv, @function
_ZNKSt15__new_allocatorIiE8max_sizeEv:
.LFB3776:
	.loc 6 167 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$16, %rsp
	movq	%rdi, -8(%rbp)
	.loc 6 168 27
	movq	-8(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNKSt15__new_allocatorIiE11_M_max_sizeEv
	.loc 6 168 31
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3776:
	.size	_ZNKSt15__new_allocatorIiE8max_sizeEv, .-_ZNKSt15__new_allocatorIiE8max_sizeEv
	.section	.text._ZNSt16allocator_traitsISaIiEE8allocateERS0_m,"axG",@progbits,_ZNSt16allocator_traitsISaIiEE8allocateERS0_m,comdat
	.weak	_ZNSt16allocator_traitsISaIiEE8allocateERS0_m
	.type	_ZNSt16allocator_traitsISaIiEE8allocateERS0_m, @function
_ZNSt16allocator_traitsISaIiEE8allocateERS0_m:
.LFB3777:
	.loc 7 463 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$16, %rsp
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	.loc 7 464 28
	movq	-16(%rbp), %rcx
	movq	-8(%rbp), %rax
	movl	$0, %edx
	movq	%rcx, %rsi
	movq	%rax, %rdi
	call	_ZNSt15__new_allocatorIiE8allocateEmPKv
	.loc 7 464 35
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3777:
	.size	_ZNSt16allocator_traitsISaIiEE8allocateERS0_m, .-_ZNSt16allocator_traitsISaIiEE8allocateERS0_m
	.section	.text._ZNSt15__new_allocatorIiE10deallocateEPim,"axG",@progbits,_ZNSt15__new_allocatorIiE10deallocateEPim,comdat
	.align 2
	.weak	_ZNSt15__new_allocatorIiE10deallocateEPim
	.type	_ZNSt15__new_allocatorIiE10deallocateEPim, @function
_ZNSt15__new_allocatorIiE10deallocateEPim:
.LFB3778:
	.loc 6 142 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$32, %rsp
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	movq	%rdx, -24(%rbp)
	.loc 6 158 26
	movq	-24(%rbp), %rax
	leaq	0(,%rax,4), %rdx
	movq	-16(%rbp), %rax
	movq	%rdx, %rsi
	movq	%rax, %rdi
	call	_ZdlPvm@PLT
	.loc 6 159 7
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3778:
	.size	_ZNSt15__new_allocatorIiE10deallocateEPim, .-_ZNSt15__new_allocatorIiE10deallocateEPim
	.section	.text._ZNSt27__uninitialized_default_n_1ILb1EE18__uninit_default_nIPimEET_S3_T0_,"axG",@progbits,_ZNSt27__uninitialized_default_n_1ILb1EE18__uninit_default_nIPimEET_S3_T0_,comdat
	.weak	_ZNSt27__uninitialized_default_n_1ILb1EE18__uninit_default_nIPimEET_S3_T0_
	.type	_ZNSt27__uninitialized_default_n_1ILb1EE18__uninit_default_nIPimEET_S3_T0_, @function
_ZNSt27__uninitialized_default_n_1ILb1EE18__uninit_default_nIPimEET_S3_T0_:
.LFB3779:
	.loc 8 655 9
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$32, %rsp
	movq	%rdi, -24(%rbp)
	movq	%rsi, -32(%rbp)
.LBB19:
	.loc 8 657 4
	cmpq	$0, -32(%rbp)
	je	.L85
.LBB20:
	.loc 8 660 21
	movq	-24(%rbp), %rax
	movq	%rax, %rdi
	call	_ZSt11__addressofIiEPT_RS0_
	movq	%rax, -8(%rbp)
	.loc 8 661 23
	movq	-8(%rbp), %rax
	movq	%rax, %rdi
	call	_ZSt10_ConstructIiJEEvPT_DpOT0_
	.loc 8 662 8
	addq	$4, -24(%rbp)
	.loc 8 663 29
	movq	-32(%rbp), %rax
	leaq	-1(%rax), %rcx
	movq	-8(%rbp), %rdx
	movq	-24(%rbp), %rax
	movq	%rcx, %rsi
	movq	%rax, %rdi
	call	_ZSt6fill_nIPimiET_S1_T0_RKT1_
	movq	%rax, -24(%rbp)
.L85:
.LBE20:
.LBE19:
	.loc 8 665 11
	movq	-24(%rbp), %rax
	.loc 8 666 2
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3779:
	.size	_ZNSt27__uninitialized_default_n_1ILb1EE18__uninit_default_nIPimEET_S3_T0_, .-_ZNSt27__uninitialized_default_n_1ILb1EE18__uninit_default_nIPimEET_S3_T0_
	.section	.text._ZNKSt15__new_allocatorIiE11_M_max_sizeEv,"axG",@progbits,_ZNKSt15__new_allocatorIiE11_M_max_sizeEv,comdat
	.align 2
	.weak	_ZNKSt15__new_allocatorIiE11_M_max_sizeEv
	.type	_ZNKSt15__new_allocatorIiE11_M_max_sizeEv, @function
_ZNKSt15__new_allocatorIiE11_M_max_sizeEv:
.LFB3790:
	.loc 6 210 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	movq	%rdi, -8(%rbp)
	.loc 6 213 50
	movabsq	$2305843009213693951, %rax
	.loc 6 217 7
	popq	%rbp
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3790:
	.size	_ZNKSt15__new_allocatorIiE11_M_max_sizeEv, .-_ZNKSt15__new_allocatorIiE11_M_max_sizeEv
	.section	.text._ZNSt15__new_allocatorIiE8allocateEmPKv,"axG",@progbits,_ZNSt15__new_allocatorIiE8allocateEmPKv,comdat
	.align 2
	.weak	_ZNSt15__new_allocatorIiE8allocateEmPKv
	.type	_ZNSt15__new_allocatorIiE8allocateEmPKv, @function
_ZNSt15__new_allocatorIiE8allocateEmPKv:
.LFB3791:
	.loc 6 112 7
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$32, %rsp
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	movq	%rdx, -24(%rbp)
	.loc 6 120 46
	movq	-8(%rbp), %rax
	movq	%rax, %rdi
	call	_ZNKSt15__new_allocatorIiE11_M_max_sizeEv
	.loc 6 120 27
	cmpq	-16(%rbp), %rax
	setb	%al
	.loc 6 120 22
	movzbl	%al, %eax
	testq	%rax, %rax
	setne	%al
	.loc 6 120 2
	testb	%al, %al
	je	.L90
	.loc 6 124 6
	movabsq	$4611686018427387903, %rax
	cmpq	-16(%rbp), %rax
	jnb	.L91
	.loc 6 125 41
	call	_ZSt28__throw_bad_array_new_lengthv@PLT
.L91:
	.loc 6 126 28
	call	_ZSt17__throw_bad_allocv@PLT
.L90:
	.loc 6 137 48
	movq	-16(%rbp), %rax
	salq	$2, %rax
	movq	%rax, %rdi
	call	_Znwm@PLT
	.loc 6 137 67
	nop
	.loc 6 138 7
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3791:
	.size	_ZNSt15__new_allocatorIiE8allocateEmPKv, .-_ZNSt15__new_allocatorIiE8allocateEmPKv
	.section	.text._ZSt11__addressofIiEPT_RS0_,"axG",@progbits,_ZSt11__addressofIiEPT_RS0_,comdat
	.weak	_ZSt11__addressofIiEPT_RS0_
	.type	_ZSt11__addressofIiEPT_RS0_, @function
_ZSt11__addressofIiEPT_RS0_:
.LFB3792:
	.file 10 "/usr/include/c++/12/bits/move.h"
	.loc 10 49 5
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	movq	%rdi, -8(%rbp)
	.loc 10 50 37
	movq	-8(%rbp), %rax
	.loc 10 50 40
	popq	%rbp
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3792:
	.size	_ZSt11__addressofIiEPT_RS0_, .-_ZSt11__addressofIiEPT_RS0_
	.section	.text._ZSt10_ConstructIiJEEvPT_DpOT0_,"axG",@progbits,_ZSt10_ConstructIiJEEvPT_DpOT0_,comdat
	.weak	_ZSt10_ConstructIiJEEvPT_DpOT0_
	.type	_ZSt10_ConstructIiJEEvPT_DpOT0_, @function
_ZSt10_ConstructIiJEEvPT_DpOT0_:
.LFB3793:
	.loc 9 109 5
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$16, %rsp
	movq	%rdi, -8(%rbp)
	.loc 9 119 13
	movq	-8(%rbp), %rax
	.loc 9 119 7
	movq	%rax, %rsi
	movl	$4, %edi
	call	_ZnwmPv
	movl	$0, (%rax)
	.loc 9 120 5
	nop
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3793:
	.size	_ZSt10_ConstructIiJEEvPT_DpOT0_, .-_ZSt10_ConstructIiJEEvPT_DpOT0_
	.section	.text._ZSt6fill_nIPimiET_S1_T0_RKT1_,"axG",@progbits,_ZSt6fill_nIPimiET_S1_T0_RKT1_,comdat
	.weak	_ZSt6fill_nIPimiET_S1_T0_RKT1_
	.type	_ZSt6fill_nIPimiET_S1_T0_RKT1_, @function
_ZSt6fill_nIPimiET_S1_T0_RKT1_:
.LFB3794:
	.loc 1 1143 5
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$32, %rsp
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	movq	%rdx, -24(%rbp)
	.loc 1 1149 35
	leaq	-8(%rbp), %rax
	movq	%rax, %rdi
	call	_ZSt19__iterator_categoryIPiENSt15iterator_traitsIT_E17iterator_categoryERKS2_
	.loc 1 1148 29
	movq	-16(%rbp), %rax
	movq	%rax, %rdi
	call	_ZSt17__size_to_integerm
	movq	%rax, %rcx
	movq	-8(%rbp), %rax
	movq	-24(%rbp), %rdx
	movq	%rcx, %rsi
	movq	%rax, %rdi
	call	_ZSt10__fill_n_aIPimiET_S1_T0_RKT1_St26random_access_iterator_tag
	.loc 1 1150 5
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3794:
	.size	_ZSt6fill_nIPimiET_S1_T0_RKT1_, .-_ZSt6fill_nIPimiET_S1_T0_RKT1_
	.section	.text._ZSt19__iterator_categoryIPiENSt15iterator_traitsIT_E17iterator_categoryERKS2_,"axG",@progbits,_ZSt19__iterator_categoryIPiENSt15iterator_traitsIT_E17iterator_categoryERKS2_,comdat
	.weak	_ZSt19__iterator_categoryIPiENSt15iterator_traitsIT_E17iterator_categoryERKS2_
	.type	_ZSt19__iterator_categoryIPiENSt15iterator_traitsIT_E17iterator_categoryERKS2_, @function
_ZSt19__iterator_categoryIPiENSt15iterator_traitsIT_E17iterator_categoryERKS2_:
.LFB3798:
	.file 11 "/usr/include/c++/12/bits/stl_iterator_base_types.h"
	.loc 11 238 5
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	movq	%rdi, -8(%rbp)
	.loc 11 239 65
	nop
	.loc 11 239 68
	popq	%rbp
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3798:
	.size	_ZSt19__iterator_categoryIPiENSt15iterator_traitsIT_E17iterator_categoryERKS2_, .-_ZSt19__iterator_categoryIPiENSt15iterator_traitsIT_E17iterator_categoryERKS2_
	.section	.text._ZSt10__fill_n_aIPimiET_S1_T0_RKT1_St26random_access_iterator_tag,"axG",@progbits,_ZSt10__fill_n_aIPimiET_S1_T0_RKT1_St26random_access_iterator_tag,comdat
	.weak	_ZSt10__fill_n_aIPimiET_S1_T0_RKT1_St26random_access_iterator_tag
	.type	_ZSt10__fill_n_aIPimiET_S1_T0_RKT1_St26random_access_iterator_tag, @function
_ZSt10__fill_n_aIPimiET_S1_T0_RKT1_St26random_access_iterator_tag:
.LFB3799:
	.loc 1 1108 5
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$32, %rsp
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	movq	%rdx, -24(%rbp)
	.loc 1 1114 7
	cmpq	$0, -16(%rbp)
	jne	.L101
	.loc 1 1115 9
	movq	-8(%rbp), %rax
	jmp	.L102
.L101:
	.loc 1 1119 38
	movq	-16(%rbp), %rax
	leaq	0(,%rax,4), %rdx
	.loc 1 1119 20
	movq	-8(%rbp), %rax
	leaq	(%rdx,%rax), %rcx
	movq	-24(%rbp), %rdx
	movq	-8(%rbp), %rax
	movq	%rcx, %rsi
	movq	%rax, %rdi
	call	_ZSt8__fill_aIPiiEvT_S1_RKT0_
	.loc 1 1120 22
	movq	-16(%rbp), %rax
	leaq	0(,%rax,4), %rdx
	.loc 1 1120 24
	movq	-8(%rbp), %rax
	addq	%rdx, %rax
.L102:
	.loc 1 1121 5
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3799:
	.size	_ZSt10__fill_n_aIPimiET_S1_T0_RKT1_St26random_access_iterator_tag, .-_ZSt10__fill_n_aIPimiET_S1_T0_RKT1_St26random_access_iterator_tag
	.section	.text._ZSt8__fill_aIPiiEvT_S1_RKT0_,"axG",@progbits,_ZSt8__fill_aIPiiEvT_S1_RKT0_,comdat
	.weak	_ZSt8__fill_aIPiiEvT_S1_RKT0_
	.type	_ZSt8__fill_aIPiiEvT_S1_RKT0_, @function
_ZSt8__fill_aIPiiEvT_S1_RKT0_:
.LFB3800:
	.loc 1 967 5
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	subq	$32, %rsp
	movq	%rdi, -8(%rbp)
	movq	%rsi, -16(%rbp)
	movq	%rdx, -24(%rbp)
	.loc 1 968 21
	movq	-24(%rbp), %rdx
	movq	-16(%rbp), %rcx
	movq	-8(%rbp), %rax
	movq	%rcx, %rsi
	movq	%rax, %rdi
	call	_ZSt9__fill_a1IPiiEN9__gnu_cxx11__enable_ifIXsrSt11__is_scalarIT0_E7__valueEvE6__typeET_S8_RKS4_
	.loc 1 968 49
	nop
	leave
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3800:
	.size	_ZSt8__fill_aIPiiEvT_S1_RKT0_, .-_ZSt8__fill_aIPiiEvT_S1_RKT0_
	.section	.text._ZSt9__fill_a1IPiiEN9__gnu_cxx11__enable_ifIXsrSt11__is_scalarIT0_E7__valueEvE6__typeET_S8_RKS4_,"axG",@progbits,_ZSt9__fill_a1IPiiEN9__gnu_cxx11__enable_ifIXsrSt11__is_scalarIT0_E7__valueEvE6__typeET_S8_RKS4_,comdat
	.weak	_ZSt9__fill_a1IPiiEN9__gnu_cxx11__enable_ifIXsrSt11__is_scalarIT0_E7__valueEvE6__typeET_S8_RKS4_
	.type	_ZSt9__fill_a1IPiiEN9__gnu_cxx11__enable_ifIXsrSt11__is_scalarIT0_E7__valueEvE6__typeET_S8_RKS4_, @function
_ZSt9__fill_a1IPiiEN9__gnu_cxx11__enable_ifIXsrSt11__is_scalarIT0_E7__valueEvE6__typeET_S8_RKS4_:
.LFB3801:
	.loc 1 917 5
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	movq	%rdi, -24(%rbp)
	movq	%rsi, -32(%rbp)
	movq	%rdx, -40(%rbp)
	.loc 1 920 17
	movq	-40(%rbp), %rax
	movl	(%rax), %eax
	movl	%eax, -4(%rbp)
	.loc 1 921 7
	jmp	.L105
.L106:
	.loc 1 922 11 discriminator 2
	movq	-24(%rbp), %rax
	movl	-4(%rbp), %edx
	movl	%edx, (%rax)
	.loc 1 921 7 discriminator 2
	addq	$4, -24(%rbp)
.L105:
	.loc 1 921 22 discriminator 1
	movq	-24(%rbp), %rax
	cmpq	-32(%rbp), %rax
	jne	.L106
	.loc 1 923 5
	nop
	nop
	popq	%rbp
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3801:
	.size	_ZSt9__fill_a1IPiiEN9__gnu_cxx11__enable_ifIXsrSt11__is_scalarIT0_E7__valueEvE6__typeET_S8_RKS4_, .-_ZSt9__fill_a1IPiiEN9__gnu_cxx11__enable_ifIXsrSt11__is_scalarIT0_E7__valueEvE6__typeET_S8_RKS4_
	.text
.Letext0:
	.file 12 "/usr/include/c++/12/bits/functexcept.h"
	.file 13 "/usr/include/stdio.h"
	.file 14 "/usr/include/stdlib.h"
	.section	.debug_info,"",@progbits
.Ldebug_info0:
	.long	0x68f
	.value	0x5
	.byte	0x1
	.byte	0x8
	.long	.Ldebug_abbrev0
	.uleb128 0xd
	.long	.LASF113
	.byte	0x21
	.long	.LASF0
	.long	.LASF1
	.long	.LLRL0
	.quad	0
	.long	.Ldebug_line0
	.uleb128 0xb
	.long	.LASF2
	.byte	0x87
	.byte	0x6
	.long	.LASF4
	.uleb128 0xb
	.long	.LASF3
	.byte	0x7e
	.byte	0x1a
	.long	.LASF5
	.uleb128 0x9
	.long	.LASF6
	.byte	0x34
	.long	.LASF8
	.uleb128 0x9
	.long	.LASF7
	.byte	0x37
	.long	.LASF9
	.uleb128 0x9
	.long	.LASF10
	.byte	0x4b
	.long	.LASF11
	.uleb128 0xc
	.long	.LASF12
	.byte	0xd
	.value	0x164
	.byte	0xc
	.uleb128 0xc
	.long	.LASF13
	.byte	0xe
	.value	0x22c
	.byte	0xe
	.uleb128 0xe
	.long	.LASF14
	.byte	0xe
	.byte	0x6c
	.byte	0x11
	.uleb128 0xa
	.long	.LASF15
	.byte	0x1
	.value	0x395
	.byte	0x5
	.long	.LASF17
	.quad	.LFB3801
	.quad	.LFE3801-.LFB3801
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x1
	.long	.LASF16
	.byte	0x1
	.value	0x3c7
	.byte	0x5
	.long	.LASF18
	.quad	.LFB3800
	.quad	.LFE3800-.LFB3800
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x1
	.long	.LASF19
	.byte	0x1
	.value	0x454
	.byte	0x5
	.long	.LASF20
	.quad	.LFB3799
	.quad	.LFE3799-.LFB3799
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x4
	.long	.LASF21
	.byte	0xb
	.byte	0xee
	.byte	0x5
	.long	.LASF25
	.quad	.LFB3798
	.quad	.LFE3798-.LFB3798
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x1
	.long	.LASF22
	.byte	0x1
	.value	0x477
	.byte	0x5
	.long	.LASF23
	.quad	.LFB3794
	.quad	.LFE3794-.LFB3794
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x5
	.long	.LASF24
	.byte	0x9
	.byte	0x6d
	.byte	0x5
	.long	.LASF26
	.quad	.LFB3793
	.quad	.LFE3793-.LFB3793
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x4
	.long	.LASF27
	.byte	0xa
	.byte	0x31
	.byte	0x5
	.long	.LASF28
	.quad	.LFB3792
	.quad	.LFE3792-.LFB3792
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x5
	.long	.LASF29
	.byte	0x6
	.byte	0x70
	.byte	0x7
	.long	.LASF30
	.quad	.LFB3791
	.quad	.LFE3791-.LFB3791
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0xf
	.long	.LASF60
	.byte	0x6
	.byte	0xd2
	.byte	0x7
	.long	.LASF114
	.byte	0x3
	.quad	.LFB3790
	.quad	.LFE3790-.LFB3790
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x1
	.long	.LASF31
	.byte	0x8
	.value	0x28f
	.byte	0x9
	.long	.LASF32
	.quad	.LFB3779
	.quad	.LFE3779-.LFB3779
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x5
	.long	.LASF33
	.byte	0x6
	.byte	0x8e
	.byte	0x7
	.long	.LASF34
	.quad	.LFB3778
	.quad	.LFE3778-.LFB3778
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x1
	.long	.LASF29
	.byte	0x7
	.value	0x1cf
	.byte	0x7
	.long	.LASF35
	.quad	.LFB3777
	.quad	.LFE3777-.LFB3777
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x5
	.long	.LASF36
	.byte	0x6
	.byte	0xa7
	.byte	0x7
	.long	.LASF37
	.quad	.LFB3776
	.quad	.LFE3776-.LFB3776
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x4
	.long	.LASF38
	.byte	0x9
	.byte	0xac
	.byte	0x9
	.long	.LASF39
	.quad	.LFB3751
	.quad	.LFE3751-.LFB3751
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x1
	.long	.LASF40
	.byte	0x8
	.value	0x2b3
	.byte	0x5
	.long	.LASF41
	.quad	.LFB3750
	.quad	.LFE3750-.LFB3750
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x1
	.long	.LASF33
	.byte	0x7
	.value	0x1ef
	.byte	0x7
	.long	.LASF42
	.quad	.LFB3749
	.quad	.LFE3749-.LFB3749
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x1
	.long	.LASF43
	.byte	0x5
	.value	0x177
	.byte	0x7
	.long	.LASF44
	.quad	.LFB3748
	.quad	.LFE3748-.LFB3748
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x3
	.long	.LASF45
	.byte	0x5
	.byte	0x63
	.byte	0x2
	.long	.LASF46
	.uleb128 0x6
	.long	0x280
	.long	.LASF49
	.quad	.LFB3746
	.quad	.LFE3746-.LFB3746
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x3
	.long	.LASF47
	.byte	0x6
	.byte	0x53
	.byte	0x7
	.long	.LASF48
	.uleb128 0x6
	.long	0x2a7
	.long	.LASF50
	.quad	.LFB3743
	.quad	.LFE3743-.LFB3743
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x4
	.long	.LASF51
	.byte	0x1
	.byte	0xe6
	.byte	0x5
	.long	.LASF52
	.quad	.LFB3741
	.quad	.LFE3741-.LFB3741
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x1
	.long	.LASF36
	.byte	0x7
	.value	0x223
	.byte	0x7
	.long	.LASF53
	.quad	.LFB3740
	.quad	.LFE3740-.LFB3740
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x5
	.long	.LASF54
	.byte	0x9
	.byte	0xb6
	.byte	0x5
	.long	.LASF55
	.quad	.LFB3672
	.quad	.LFE3672-.LFB3672
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x1
	.long	.LASF56
	.byte	0x8
	.value	0x2fc
	.byte	0x5
	.long	.LASF57
	.quad	.LFB3671
	.quad	.LFE3671-.LFB3671
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x1
	.long	.LASF58
	.byte	0x5
	.value	0x17f
	.byte	0x7
	.long	.LASF59
	.quad	.LFB3670
	.quad	.LFE3670-.LFB3670
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x7
	.long	.LASF61
	.value	0x189
	.long	.LASF69
	.quad	.LFB3669
	.quad	.LFE3669-.LFB3669
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x3
	.long	.LASF62
	.byte	0x5
	.byte	0x8f
	.byte	0x2
	.long	.LASF63
	.uleb128 0x2
	.long	0x384
	.long	.LASF64
	.quad	.LFB3667
	.quad	.LFE3667-.LFB3667
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x3
	.long	.LASF65
	.byte	0x4
	.byte	0x9f
	.byte	0x7
	.long	.LASF66
	.uleb128 0x2
	.long	0x3ab
	.long	.LASF67
	.quad	.LFB3664
	.quad	.LFE3664-.LFB3664
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x7
	.long	.LASF68
	.value	0x777
	.long	.LASF70
	.quad	.LFB3662
	.quad	.LFE3662-.LFB3662
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x10
	.long	.LASF71
	.byte	0x5
	.value	0x7c1
	.byte	0x2
	.long	.LASF72
	.byte	0x3
	.quad	.LFB3563
	.quad	.LFE3563-.LFB3563
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x1
	.long	.LASF73
	.byte	0x7
	.value	0x34f
	.byte	0x5
	.long	.LASF74
	.quad	.LFB3562
	.quad	.LFE3562-.LFB3562
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0xa
	.long	.LASF75
	.byte	0x5
	.value	0x12a
	.byte	0x7
	.long	.LASF76
	.quad	.LFB3561
	.quad	.LFE3561-.LFB3561
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x7
	.long	.LASF77
	.value	0x6ae
	.long	.LASF78
	.quad	.LFB3560
	.quad	.LFE3560-.LFB3560
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x8
	.long	.LASF79
	.value	0x16c
	.long	.LASF82
	.uleb128 0x2
	.long	0x46a
	.long	.LASF80
	.quad	.LFB3558
	.quad	.LFE3558-.LFB3558
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x8
	.long	.LASF81
	.value	0x14a
	.long	.LASF83
	.uleb128 0x2
	.long	0x490
	.long	.LASF84
	.quad	.LFB3555
	.quad	.LFE3555-.LFB3555
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x11
	.long	.LASF115
	.long	.LASF116
	.byte	0x2
	.uleb128 0x2
	.long	0x4b6
	.long	.LASF85
	.quad	.LFB3553
	.quad	.LFE3553-.LFB3553
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x7
	.long	.LASF86
	.value	0x76e
	.long	.LASF87
	.quad	.LFB3550
	.quad	.LFE3550-.LFB3550
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x3
	.long	.LASF88
	.byte	0x6
	.byte	0x5a
	.byte	0x7
	.long	.LASF89
	.uleb128 0x6
	.long	0x4f8
	.long	.LASF90
	.quad	.LFB3548
	.quad	.LFE3548-.LFB3548
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x3
	.long	.LASF47
	.byte	0x6
	.byte	0x50
	.byte	0x7
	.long	.LASF91
	.uleb128 0x6
	.long	0x51f
	.long	.LASF92
	.quad	.LFB3545
	.quad	.LFE3545-.LFB3545
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x1
	.long	.LASF93
	.byte	0x5
	.value	0x4e7
	.byte	0x7
	.long	.LASF94
	.quad	.LFB3386
	.quad	.LFE3386-.LFB3386
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x8
	.long	.LASF95
	.value	0x2d8
	.long	.LASF96
	.uleb128 0x2
	.long	0x565
	.long	.LASF97
	.quad	.LFB3384
	.quad	.LFE3384-.LFB3384
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x8
	.long	.LASF98
	.value	0x227
	.long	.LASF99
	.uleb128 0x2
	.long	0x58b
	.long	.LASF100
	.quad	.LFB3381
	.quad	.LFE3381-.LFB3381
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x3
	.long	.LASF101
	.byte	0x4
	.byte	0xae
	.byte	0x7
	.long	.LASF102
	.uleb128 0x2
	.long	0x5b1
	.long	.LASF103
	.quad	.LFB3378
	.quad	.LFE3378-.LFB3378
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x3
	.long	.LASF65
	.byte	0x4
	.byte	0x9c
	.byte	0x7
	.long	.LASF104
	.uleb128 0x2
	.long	0x5d8
	.long	.LASF105
	.quad	.LFB3375
	.quad	.LFE3375-.LFB3375
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x12
	.long	.LASF117
	.byte	0x3
	.byte	0x17
	.byte	0x5
	.quad	.LFB3049
	.quad	.LFE3049-.LFB3049
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x5
	.long	.LASF106
	.byte	0x3
	.byte	0x11
	.byte	0x27
	.long	.LASF107
	.quad	.LFB3048
	.quad	.LFE3048-.LFB3048
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x4
	.long	.LASF108
	.byte	0x3
	.byte	0xc
	.byte	0x9
	.long	.LASF109
	.quad	.LFB3047
	.quad	.LFE3047-.LFB3047
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x4
	.long	.LASF3
	.byte	0x2
	.byte	0xae
	.byte	0x21
	.long	.LASF110
	.quad	.LFB411
	.quad	.LFE411-.LFB411
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0xa
	.long	.LASF111
	.byte	0x1
	.value	0x3f1
	.byte	0x3
	.long	.LASF112
	.quad	.LFB314
	.quad	.LFE314-.LFB314
	.uleb128 0x1
	.byte	0x9c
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
	.uleb128 0x11
	.uleb128 0x1
	.uleb128 0x12
	.uleb128 0x7
	.uleb128 0x40
	.uleb128 0x18
	.uleb128 0x7c
	.uleb128 0x19
	.byte	0
	.byte	0
	.uleb128 0x2
	.uleb128 0x2e
	.byte	0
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
	.uleb128 0x7c
	.uleb128 0x19
	.byte	0
	.byte	0
	.uleb128 0x3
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
	.uleb128 0x21
	.sleb128 2
	.byte	0
	.byte	0
	.uleb128 0x4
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
	.uleb128 0x11
	.uleb128 0x1
	.uleb128 0x12
	.uleb128 0x7
	.uleb128 0x40
	.uleb128 0x18
	.uleb128 0x7a
	.uleb128 0x19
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
	.uleb128 0x7c
	.uleb128 0x19
	.byte	0
	.byte	0
	.uleb128 0x6
	.uleb128 0x2e
	.byte	0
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
	.uleb128 0x7a
	.uleb128 0x19
	.byte	0
	.byte	0
	.uleb128 0x7
	.uleb128 0x2e
	.byte	0
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0x21
	.sleb128 5
	.uleb128 0x3b
	.uleb128 0x5
	.uleb128 0x39
	.uleb128 0x21
	.sleb128 7
	.uleb128 0x6e
	.uleb128 0xe
	.uleb128 0x32
	.uleb128 0x21
	.sleb128 2
	.uleb128 0x11
	.uleb128 0x1
	.uleb128 0x12
	.uleb128 0x7
	.uleb128 0x40
	.uleb128 0x18
	.uleb128 0x7c
	.uleb128 0x19
	.byte	0
	.byte	0
	.uleb128 0x8
	.uleb128 0x2e
	.byte	0
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0x21
	.sleb128 5
	.uleb128 0x3b
	.uleb128 0x5
	.uleb128 0x39
	.uleb128 0x21
	.sleb128 7
	.uleb128 0x6e
	.uleb128 0xe
	.uleb128 0x20
	.uleb128 0x21
	.sleb128 2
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
	.sleb128 12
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
	.byte	0
	.byte	0
	.uleb128 0xb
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
	.uleb128 0xb
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x6e
	.uleb128 0xe
	.uleb128 0x3c
	.uleb128 0x19
	.byte	0
	.byte	0
	.uleb128 0xc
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
	.uleb128 0xd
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
	.uleb128 0x3c
	.uleb128 0x19
	.byte	0
	.byte	0
	.uleb128 0xf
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
	.uleb128 0x11
	.uleb128 0x1
	.uleb128 0x12
	.uleb128 0x7
	.uleb128 0x40
	.uleb128 0x18
	.uleb128 0x7a
	.uleb128 0x19
	.byte	0
	.byte	0
	.uleb128 0x10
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
	.uleb128 0x32
	.uleb128 0xb
	.uleb128 0x11
	.uleb128 0x1
	.uleb128 0x12
	.uleb128 0x7
	.uleb128 0x40
	.uleb128 0x18
	.uleb128 0x7a
	.uleb128 0x19
	.byte	0
	.byte	0
	.uleb128 0x11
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
	.uleb128 0x12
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
	.uleb128 0x11
	.uleb128 0x1
	.uleb128 0x12
	.uleb128 0x7
	.uleb128 0x40
	.uleb128 0x18
	.uleb128 0x7c
	.uleb128 0x19
	.byte	0
	.byte	0
	.byte	0
	.section	.debug_aranges,"",@progbits
	.long	0x30c
	.value	0x2
	.long	.Ldebug_info0
	.byte	0x8
	.byte	0
	.value	0
	.value	0
	.quad	.Ltext0
	.quad	.Letext0-.Ltext0
	.quad	.LFB314
	.quad	.LFE314-.LFB314
	.quad	.LFB411
	.quad	.LFE411-.LFB411
	.quad	.LFB3047
	.quad	.LFE3047-.LFB3047
	.quad	.LFB3375
	.quad	.LFE3375-.LFB3375
	.quad	.LFB3378
	.quad	.LFE3378-.LFB3378
	.quad	.LFB3381
	.quad	.LFE3381-.LFB3381
	.quad	.LFB3384
	.quad	.LFE3384-.LFB3384
	.quad	.LFB3386
	.quad	.LFE3386-.LFB3386
	.quad	.LFB3545
	.quad	.LFE3545-.LFB3545
	.quad	.LFB3548
	.quad	.LFE3548-.LFB3548
	.quad	.LFB3550
	.quad	.LFE3550-.LFB3550
	.quad	.LFB3553
	.quad	.LFE3553-.LFB3553
	.quad	.LFB3555
	.quad	.LFE3555-.LFB3555
	.quad	.LFB3558
	.quad	.LFE3558-.LFB3558
	.quad	.LFB3560
	.quad	.LFE3560-.LFB3560
	.quad	.LFB3561
	.quad	.LFE3561-.LFB3561
	.quad	.LFB3562
	.quad	.LFE3562-.LFB3562
	.quad	.LFB3563
	.quad	.LFE3563-.LFB3563
	.quad	.LFB3662
	.quad	.LFE3662-.LFB3662
	.quad	.LFB3664
	.quad	.LFE3664-.LFB3664
	.quad	.LFB3667
	.quad	.LFE3667-.LFB3667
	.quad	.LFB3669
	.quad	.LFE3669-.LFB3669
	.quad	.LFB3670
	.quad	.LFE3670-.LFB3670
	.quad	.LFB3671
	.quad	.LFE3671-.LFB3671
	.quad	.LFB3672
	.quad	.LFE3672-.LFB3672
	.quad	.LFB3740
	.quad	.LFE3740-.LFB3740
	.quad	.LFB3741
	.quad	.LFE3741-.LFB3741
	.quad	.LFB3743
	.quad	.LFE3743-.LFB3743
	.quad	.LFB3746
	.quad	.LFE3746-.LFB3746
	.quad	.LFB3748
	.quad	.LFE3748-.LFB3748
	.quad	.LFB3749
	.quad	.LFE3749-.LFB3749
	.quad	.LFB3750
	.quad	.LFE3750-.LFB3750
	.quad	.LFB3751
	.quad	.LFE3751-.LFB3751
	.quad	.LFB3776
	.quad	.LFE3776-.LFB3776
	.quad	.LFB3777
	.quad	.LFE3777-.LFB3777
	.quad	.LFB3778
	.quad	.LFE3778-.LFB3778
	.quad	.LFB3779
	.quad	.LFE3779-.LFB3779
	.quad	.LFB3790
	.quad	.LFE3790-.LFB3790
	.quad	.LFB3791
	.quad	.LFE3791-.LFB3791
	.quad	.LFB3792
	.quad	.LFE3792-.LFB3792
	.quad	.LFB3793
	.quad	.LFE3793-.LFB3793
	.quad	.LFB3794
	.quad	.LFE3794-.LFB3794
	.quad	.LFB3798
	.quad	.LFE3798-.LFB3798
	.quad	.LFB3799
	.quad	.LFE3799-.LFB3799
	.quad	.LFB3800
	.quad	.LFE3800-.LFB3800
	.quad	.LFB3801
	.quad	.LFE3801-.LFB3801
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
	.byte	0x7
	.quad	.Ltext0
	.uleb128 .Letext0-.Ltext0
	.byte	0x7
	.quad	.LFB314
	.uleb128 .LFE314-.LFB314
	.byte	0x7
	.quad	.LFB411
	.uleb128 .LFE411-.LFB411
	.byte	0x7
	.quad	.LFB3047
	.uleb128 .LFE3047-.LFB3047
	.byte	0x7
	.quad	.LFB3375
	.uleb128 .LFE3375-.LFB3375
	.byte	0x7
	.quad	.LFB3378
	.uleb128 .LFE3378-.LFB3378
	.byte	0x7
	.quad	.LFB3381
	.uleb128 .LFE3381-.LFB3381
	.byte	0x7
	.quad	.LFB3384
	.uleb128 .LFE3384-.LFB3384
	.byte	0x7
	.quad	.LFB3386
	.uleb128 .LFE3386-.LFB3386
	.byte	0x7
	.quad	.LFB3545
	.uleb128 .LFE3545-.LFB3545
	.byte	0x7
	.quad	.LFB3548
	.uleb128 .LFE3548-.LFB3548
	.byte	0x7
	.quad	.LFB3550
	.uleb128 .LFE3550-.LFB3550
	.byte	0x7
	.quad	.LFB3553
	.uleb128 .LFE3553-.LFB3553
	.byte	0x7
	.quad	.LFB3555
	.uleb128 .LFE3555-.LFB3555
	.byte	0x7
	.quad	.LFB3558
	.uleb128 .LFE3558-.LFB3558
	.byte	0x7
	.quad	.LFB3560
	.uleb128 .LFE3560-.LFB3560
	.byte	0x7
	.quad	.LFB3561
	.uleb128 .LFE3561-.LFB3561
	.byte	0x7
	.quad	.LFB3562
	.uleb128 .LFE3562-.LFB3562
	.byte	0x7
	.quad	.LFB3563
	.uleb128 .LFE3563-.LFB3563
	.byte	0x7
	.quad	.LFB3662
	.uleb128 .LFE3662-.LFB3662
	.byte	0x7
	.quad	.LFB3664
	.uleb128 .LFE3664-.LFB3664
	.byte	0x7
	.quad	.LFB3667
	.uleb128 .LFE3667-.LFB3667
	.byte	0x7
	.quad	.LFB3669
	.uleb128 .LFE3669-.LFB3669
	.byte	0x7
	.quad	.LFB3670
	.uleb128 .LFE3670-.LFB3670
	.byte	0x7
	.quad	.LFB3671
	.uleb128 .LFE3671-.LFB3671
	.byte	0x7
	.quad	.LFB3672
	.uleb128 .LFE3672-.LFB3672
	.byte	0x7
	.quad	.LFB3740
	.uleb128 .LFE3740-.LFB3740
	.byte	0x7
	.quad	.LFB3741
	.uleb128 .LFE3741-.LFB3741
	.byte	0x7
	.quad	.LFB3743
	.uleb128 .LFE3743-.LFB3743
	.byte	0x7
	.quad	.LFB3746
	.uleb128 .LFE3746-.LFB3746
	.byte	0x7
	.quad	.LFB3748
	.uleb128 .LFE3748-.LFB3748
	.byte	0x7
	.quad	.LFB3749
	.uleb128 .LFE3749-.LFB3749
	.byte	0x7
	.quad	.LFB3750
	.uleb128 .LFE3750-.LFB3750
	.byte	0x7
	.quad	.LFB3751
	.uleb128 .LFE3751-.LFB3751
	.byte	0x7
	.quad	.LFB3776
	.uleb128 .LFE3776-.LFB3776
	.byte	0x7
	.quad	.LFB3777
	.uleb128 .LFE3777-.LFB3777
	.byte	0x7
	.quad	.LFB3778
	.uleb128 .LFE3778-.LFB3778
	.byte	0x7
	.quad	.LFB3779
	.uleb128 .LFE3779-.LFB3779
	.byte	0x7
	.quad	.LFB3790
	.uleb128 .LFE3790-.LFB3790
	.byte	0x7
	.quad	.LFB3791
	.uleb128 .LFE3791-.LFB3791
	.byte	0x7
	.quad	.LFB3792
	.uleb128 .LFE3792-.LFB3792
	.byte	0x7
	.quad	.LFB3793
	.uleb128 .LFE3793-.LFB3793
	.byte	0x7
	.quad	.LFB3794
	.uleb128 .LFE3794-.LFB3794
	.byte	0x7
	.quad	.LFB3798
	.uleb128 .LFE3798-.LFB3798
	.byte	0x7
	.quad	.LFB3799
	.uleb128 .LFE3799-.LFB3799
	.byte	0x7
	.quad	.LFB3800
	.uleb128 .LFE3800-.LFB3800
	.byte	0x7
	.quad	.LFB3801
	.uleb128 .LFE3801-.LFB3801
	.byte	0
.Ldebug_ranges3:
	.section	.debug_line,"",@progbits
.Ldebug_line0:
	.section	.debug_str,"MS",@progbits,1
.LASF71:
	.string	"_M_data_ptr<int>"
.LASF7:
	.string	"__throw_bad_array_new_length"
.LASF114:
	.string	"_ZNKSt15__new_allocatorIiE11_M_max_sizeEv"
.LASF57:
	.string	"_ZSt27__uninitialized_default_n_aIPimiET_S1_T0_RSaIT1_E"
.LASF73:
	.string	"_Destroy<int*, int>"
.LASF24:
	.string	"_Construct<int>"
.LASF78:
	.string	"_ZNSt6vectorIiSaIiEE21_M_default_initializeEm"
.LASF39:
	.string	"_ZNSt12_Destroy_auxILb1EE9__destroyIPiEEvT_S3_"
.LASF65:
	.string	"allocator"
.LASF80:
	.string	"_ZNSt12_Vector_baseIiSaIiEED2Ev"
.LASF82:
	.string	"_ZNSt12_Vector_baseIiSaIiEED4Ev"
.LASF44:
	.string	"_ZNSt12_Vector_baseIiSaIiEE11_M_allocateEm"
.LASF30:
	.string	"_ZNSt15__new_allocatorIiE8allocateEmPKv"
.LASF102:
	.string	"_ZNSaIiED4Ev"
.LASF97:
	.string	"_ZNSt6vectorIiSaIiEED2Ev"
.LASF5:
	.string	"_Znwm"
.LASF93:
	.string	"data"
.LASF59:
	.string	"_ZNSt12_Vector_baseIiSaIiEE13_M_deallocateEPim"
.LASF6:
	.string	"__throw_bad_alloc"
.LASF28:
	.string	"_ZSt11__addressofIiEPT_RS0_"
.LASF100:
	.string	"_ZNSt6vectorIiSaIiEEC2EmRKS0_"
.LASF64:
	.string	"_ZNSt12_Vector_baseIiSaIiEE12_Vector_implC2ERKS0_"
.LASF56:
	.string	"__uninitialized_default_n_a<int*, long unsigned int, int>"
.LASF46:
	.string	"_ZNSt12_Vector_baseIiSaIiEE17_Vector_impl_dataC4Ev"
.LASF23:
	.string	"_ZSt6fill_nIPimiET_S1_T0_RKT1_"
.LASF81:
	.string	"_Vector_base"
.LASF98:
	.string	"vector"
.LASF88:
	.string	"~__new_allocator"
.LASF15:
	.string	"__fill_a1<int*, int>"
.LASF53:
	.string	"_ZNSt16allocator_traitsISaIiEE8max_sizeERKS0_"
.LASF48:
	.string	"_ZNSt15__new_allocatorIiEC4ERKS0_"
.LASF63:
	.string	"_ZNSt12_Vector_baseIiSaIiEE12_Vector_implC4ERKS0_"
.LASF8:
	.string	"_ZSt17__throw_bad_allocv"
.LASF55:
	.string	"_ZSt8_DestroyIPiEvT_S1_"
.LASF104:
	.string	"_ZNSaIiEC4Ev"
.LASF27:
	.string	"__addressof<int>"
.LASF11:
	.string	"_ZSt20__throw_length_errorPKc"
.LASF29:
	.string	"allocate"
.LASF12:
	.string	"printf"
.LASF45:
	.string	"_Vector_impl_data"
.LASF41:
	.string	"_ZSt25__uninitialized_default_nIPimET_S1_T0_"
.LASF68:
	.string	"_S_max_size"
.LASF83:
	.string	"_ZNSt12_Vector_baseIiSaIiEEC4EmRKS0_"
.LASF33:
	.string	"deallocate"
.LASF14:
	.string	"atol"
.LASF35:
	.string	"_ZNSt16allocator_traitsISaIiEE8allocateERS0_m"
.LASF107:
	.string	"_Z4walkPK4Nodel"
.LASF91:
	.string	"_ZNSt15__new_allocatorIiEC4Ev"
.LASF116:
	.string	"_ZNSt12_Vector_baseIiSaIiEE12_Vector_implD4Ev"
.LASF17:
	.string	"_ZSt9__fill_a1IPiiEN9__gnu_cxx11__enable_ifIXsrSt11__is_scalarIT0_E7__valueEvE6__typeET_S8_RKS4_"
.LASF84:
	.string	"_ZNSt12_Vector_baseIiSaIiEEC2EmRKS0_"
.LASF76:
	.string	"_ZNSt12_Vector_baseIiSaIiEE19_M_get_Tp_allocatorEv"
.LASF49:
	.string	"_ZNSt12_Vector_baseIiSaIiEE17_Vector_impl_dataC2Ev"
.LASF111:
	.string	"__size_to_integer"
.LASF60:
	.string	"_M_max_size"
.LASF106:
	.string	"walk"
.LASF87:
	.string	"_ZNSt6vectorIiSaIiEE17_S_check_init_lenEmRKS0_"
.LASF105:
	.string	"_ZNSaIiEC2Ev"
.LASF112:
	.string	"_ZSt17__size_to_integerm"
.LASF18:
	.string	"_ZSt8__fill_aIPiiEvT_S1_RKT0_"
.LASF16:
	.string	"__fill_a<int*, int>"
.LASF31:
	.string	"__uninit_default_n<int*, long unsigned int>"
.LASF10:
	.string	"__throw_length_error"
.LASF47:
	.string	"__new_allocator"
.LASF34:
	.string	"_ZNSt15__new_allocatorIiE10deallocateEPim"
.LASF51:
	.string	"min<long unsigned int>"
.LASF38:
	.string	"__destroy<int*>"
.LASF61:
	.string	"_M_create_storage"
.LASF117:
	.string	"main"
.LASF58:
	.string	"_M_deallocate"
.LASF4:
	.string	"_ZdlPvm"
.LASF13:
	.string	"calloc"
.LASF2:
	.string	"operator delete"
.LASF113:
	.string	"GNU C++17 12.2.0 -mtune=generic -march=x86-64 -g1 -O0 -fno-omit-frame-pointer -fno-ident -fasynchronous-unwind-tables"
.LASF54:
	.string	"_Destroy<int*>"
.LASF92:
	.string	"_ZNSt15__new_allocatorIiEC2Ev"
.LASF85:
	.string	"_ZNSt12_Vector_baseIiSaIiEE12_Vector_implD2Ev"
.LASF9:
	.string	"_ZSt28__throw_bad_array_new_lengthv"
.LASF43:
	.string	"_M_allocate"
.LASF89:
	.string	"_ZNSt15__new_allocatorIiED4Ev"
.LASF25:
	.string	"_ZSt19__iterator_categoryIPiENSt15iterator_traitsIT_E17iterator_categoryERKS2_"
.LASF95:
	.string	"~vector"
.LASF52:
	.string	"_ZSt3minImERKT_S2_S2_"
.LASF19:
	.string	"__fill_n_a<int*, long unsigned int, int>"
.LASF79:
	.string	"~_Vector_base"
.LASF103:
	.string	"_ZNSaIiED2Ev"
.LASF66:
	.string	"_ZNSaIiEC4ERKS_"
.LASF101:
	.string	"~allocator"
.LASF75:
	.string	"_M_get_Tp_allocator"
.LASF40:
	.string	"__uninitialized_default_n<int*, long unsigned int>"
.LASF67:
	.string	"_ZNSaIiEC2ERKS_"
.LASF20:
	.string	"_ZSt10__fill_n_aIPimiET_S1_T0_RKT1_St26random_access_iterator_tag"
.LASF26:
	.string	"_ZSt10_ConstructIiJEEvPT_DpOT0_"
.LASF42:
	.string	"_ZNSt16allocator_traitsISaIiEE10deallocateERS0_Pim"
.LASF70:
	.string	"_ZNSt6vectorIiSaIiEE11_S_max_sizeERKS0_"
.LASF50:
	.string	"_ZNSt15__new_allocatorIiEC2ERKS0_"
.LASF109:
	.string	"_ZNK4Node4nextEv"
.LASF86:
	.string	"_S_check_init_len"
.LASF115:
	.string	"~_Vector_impl"
.LASF36:
	.string	"max_size"
.LASF37:
	.string	"_ZNKSt15__new_allocatorIiE8max_sizeEv"
.LASF94:
	.string	"_ZNSt6vectorIiSaIiEE4dataEv"
.LASF62:
	.string	"_Vector_impl"
.LASF69:
	.string	"_ZNSt12_Vector_baseIiSaIiEE17_M_create_storageEm"
.LASF32:
	.string	"_ZNSt27__uninitialized_default_n_1ILb1EE18__uninit_default_nIPimEET_S3_T0_"
.LASF3:
	.string	"operator new"
.LASF110:
	.string	"_ZnwmPv"
.LASF22:
	.string	"fill_n<int*, long unsigned int, int>"
.LASF77:
	.string	"_M_default_initialize"
.LASF72:
	.string	"_ZNKSt6vectorIiSaIiEE11_M_data_ptrIiEEPT_S4_"
.LASF90:
	.string	"_ZNSt15__new_allocatorIiED2Ev"
.LASF21:
	.string	"__iterator_category<int*>"
.LASF74:
	.string	"_ZSt8_DestroyIPiiEvT_S1_RSaIT0_E"
.LASF96:
	.string	"_ZNSt6vectorIiSaIiEED4Ev"
.LASF108:
	.string	"next"
.LASF99:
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
