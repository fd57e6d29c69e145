	.section .text.startup,"ax",@progbits
	.p2align 12
	.text
	.p2align 12
	.file	"edges.c"
	.text
.Ltext0:
	.file 0 "/opt/demo" "edges.c"
#APP
	.text
.globl join
.type join,@function
.p2align 4
join:
1: test $1,%sil
 jz 2f
 mov (%rdi),%rdi
 2: dec %rsi
 jnz 1b
 ret
.size join,.-join
.globl callee
.type callee,@function
.p2align 4
callee:
ret
.size callee,.-callee
.globl callmem
.type callmem,@function
.p2align 4
callmem:
1: call *8(%rdi)
 lfence
 mov (%rdi),%rdi
 dec %rsi
 jnz 1b
 ret
.size callmem,.-callmem
.globl fused
.type fused,@function
.p2align 4
fused:
xor %eax,%eax
 1: cmp %rax,16(%rdi)
 je 2f
 ud2
 2: lfence
 mov (%rdi),%rdi
 dec %rsi
 jnz 1b
 ret
.size fused,.-fused
.globl step
.type step,@function
.p2align 4
step:
mov (%rdi),%rdi
 ret
.size step,.-step
.globl viaret
.type viaret,@function
.p2align 4
viaret:
1: call step
 dec %rsi
 jnz 1b
 ret
.size viaret,.-viaret
.globl repmov
.type repmov,@function
.p2align 4
repmov:
mov %rdx,%rcx
 rep movsb
 ret
.size repmov,.-repmov

#NO_APP
	.globl	main
	.type	main, @function
main:
.LFB22:
	.file 1 "edges.c"
	.loc 1 23 16
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	pushq	%r13
	pushq	%r12
	pushq	%rbx
	subq	$8, %rsp
	.cfi_offset 13, -24
	.cfi_offset 12, -32
	.cfi_offset 3, -40
	.loc 1 25 20
	movl	$64, %esi
	movl	$524288, %edi
	call	calloc@PLT
	movq	%rax, %rbx
	movq	%rax, %rsi
	movl	$1013904223, %edx
.LBB2:
	.loc 1 26 88
	movq	callee@GOTPCREL(%rip), %r8
	.loc 1 26 22
	movabsq	$873704387423, %rdi
.L2:
	.loc 1 26 74 discriminator 3
	movq	%rdx, %rcx
	sarq	$63, %rcx
	shrq	$45, %rcx
	leaq	(%rdx,%rcx), %rax
	andl	$524287, %eax
	subq	%rcx, %rax
	.loc 1 26 46 discriminator 3
	salq	$6, %rax
	.loc 1 26 44 discriminator 3
	addq	%rbx, %rax
	movq	%rax, (%rsi)
	.loc 1 26 88 discriminator 3
	movq	%r8, 8(%rsi)
	.loc 1 26 22 discriminator 3
	addq	$1664525, %rdx
	addq	$64, %rsi
	cmpq	%rdi, %rdx
	jne	.L2
.LBE2:
	.loc 1 27 3
	movl	$2000000, %esi
	movq	%rbx, %rdi
	call	join@PLT
	.loc 1 27 23
	movl	$1000000, %esi
	movq	%rbx, %rdi
	call	callmem@PLT
	.loc 1 27 42
	movl	$1000000, %esi
	movq	%rbx, %rdi
	call	fused@PLT
	.loc 1 27 59
	movl	$1000000, %esi
	movq	%rbx, %rdi
	call	viaret@PLT
	movl	$40, %r12d
.LBB3:
	.loc 1 28 44
	leaq	16777216(%rbx), %r13
.L3:
	.loc 1 28 32 discriminator 3
	movl	$16777216, %edx
	movq	%r13, %rsi
	movq	%rbx, %rdi
	call	repmov@PLT
	.loc 1 28 21 discriminator 3
	subl	$1, %r12d
	jne	.L3
.LBE3:
	.loc 1 29 1
	movl	$0, %eax
	addq	$8, %rsp
	popq	%rbx
	popq	%r12
	popq	%r13
	popq	%rbp
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE22:
	.size	main, .-main
.Letext0:
	.file 2 "/usr/include/stdlib.h"
	.section	.debug_info,"",@progbits
.Ldebug_info0:
	.long	0x78
	.value	0x5
	.byte	0x1
	.byte	0x8
	.long	.Ldebug_abbrev0
	.uleb128 0x2
	.long	.LASF9
	.byte	0x1d
	.long	.LASF0
	.long	.LASF1
	.quad	.Ltext0
	.quad	.Letext0-.Ltext0
	.long	.Ldebug_line0
	.uleb128 0x1
	.long	.LASF2
	.byte	0x7
	.byte	0x31
	.uleb128 0x1
	.long	.LASF3
	.byte	0x7
	.byte	0x6
	.uleb128 0x1
	.long	.LASF4
	.byte	0x6
	.byte	0x3f
	.uleb128 0x1
	.long	.LASF5
	.byte	0x6
	.byte	0x21
	.uleb128 0x1
	.long	.LASF6
	.byte	0x6
	.byte	0x6
	.uleb128 0x1
	.long	.LASF7
	.byte	0x7
	.byte	0x23
	.uleb128 0x3
	.long	.LASF8
	.byte	0x2
	.value	0x22c
	.byte	0xe
	.uleb128 0x4
	.long	.LASF10
	.byte	0x1
	.byte	0x17
	.byte	0x5
	.quad	.LFB22
	.quad	.LFE22-.LFB22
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
	.uleb128 0x21
	.sleb128 1
	.uleb128 0x3b
	.uleb128 0xb
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x3c
	.uleb128 0x19
	.byte	0
	.byte	0
	.uleb128 0x2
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
	.uleb128 0x11
	.uleb128 0x1
	.uleb128 0x12
	.uleb128 0x7
	.uleb128 0x10
	.uleb128 0x17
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
	.uleb128 0x5
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x3c
	.uleb128 0x19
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
	.long	0x2c
	.value	0x2
	.long	.Ldebug_info0
	.byte	0x8
	.byte	0
	.value	0
	.value	0
	.quad	.Ltext0
	.quad	.Letext0-.Ltext0
	.quad	0
	.quad	0
	.section	.debug_line,"",@progbits
.Ldebug_line0:
	.section	.debug_str,"MS",@progbits,1
.LASF3:
	.string	"viaret"
.LASF5:
	.string	"callmem"
.LASF7:
	.string	"callee"
.LASF9:
	.string	"GNU C17 12.2.0 -mtune=generic -march=x86-64 -g1 -O1 -fno-omit-frame-pointer -fno-ident -fasynchronous-unwind-tables"
.LASF2:
	.string	"repmov"
.LASF10:
	.string	"main"
.LASF4:
	.string	"fused"
.LASF8:
	.string	"calloc"
.LASF6:
	.string	"join"
	.section	.debug_line_str,"MS",@progbits,1
.LASF0:
	.string	"edges.c"
.LASF1:
	.string	"/opt/demo"
	.section	.note.GNU-stack,"",@progbits
