# A slow instruction at each kind of control-flow edge. Functions adjoin, with no padding between.
	.macro function name
	.globl \name
	.type \name, @function
\name:
	.endm
	.text

	function join
	test $1, %sil
at_join_skip:	jz at_join_target
at_join_load:	mov (%rdi), %rdi
at_join_target:	dec %rsi
at_join_again:	jnz join
	ret
	.size join, . - join

	function falls_off
	nop
	.size falls_off, . - falls_off

	function callee
	ret
	.size callee, . - callee

	function through_memory
	push %rbx
at_indirect_call:	call *8(%rdi)
at_indirect_return:	pop %rbx
	ret
	.size through_memory, . - through_memory

	function fused
	xor %eax, %eax
at_fused_compare:	cmp %rax, 16(%rdi)
at_fused_branch:	je at_fused_target
	ud2
at_fused_target:	lfence
	ret
	.size fused, . - fused

	function step
	mov (%rdi), %rdi
at_step_ret:	ret
	.size step, . - step

	function via_return
	push %rbx
at_direct_call:	call step
at_direct_return:	pop %rbx
	ret
	.size via_return, . - via_return

	function copy
	mov %rdx, %rcx
at_copy_rep:	rep movsb
at_copy_ret:	rep ret
	.size copy, . - copy

	function rotated
at_rotated_enter:	jmp at_rotated_test
	.p2align 4
at_rotated_body:	mov (%rdi), %rdi
at_rotated_test:	test %rdi, %rdi
at_rotated_again:	jnz at_rotated_body
	ret
	.size rotated, . - rotated

	function dies
at_last_call:	call dies_too
at_past_last_call:
	.size dies, . - dies

	function dies_too
	ud2
	.size dies_too, . - dies_too
