# The program that the seeds were "recorded" from: a little of each kind of branch.
	.text
	.globl	main
	.type	main, @function
main:	.cfi_startproc
	push	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
1:	call	leaf
	jz	1b
	call	*%rax
	call	2f
2:	jc	main
	ptwrite	%rax
	syscall
	xbegin	3f
	rep movsb
	xend
3:	loop	3b
	jmp	*%rbx
	.cfi_endproc
	.size	main, . - main

	.org	0x40, 0x90
	.type	leaf, @function
leaf:	.cfi_startproc
	jz	1f
	call	leaf
1:	ret
	.cfi_endproc
	.size	leaf, . - leaf

	.org	0x60, 0x90
	int	$0x80
	mov	%rax, %cr3
	mwait
	vmlaunch
	iretq
	.org	0x70, 0x90
spin:	jmp	spin
	.org	0x78, 0x90
sink:	call	sink
