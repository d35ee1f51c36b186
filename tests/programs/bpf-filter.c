/* Spends its time in a BPF program, which filters a socket pair of its own. */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	LENGTH = 2000
};

int main(void)
{
	static struct bpf_insn insns[LENGTH];
	static union bpf_attr attr;
	int pair[2];

	insns[0] = (struct bpf_insn){ .code = BPF_LDX | BPF_MEM | BPF_W, .src_reg = 1 };
	for (int i = 1; i < LENGTH - 2; i++)
		insns[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 0x12345 };
	insns[LENGTH - 2] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K }; /* drop */
	insns[LENGTH - 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attr.insn_cnt = LENGTH;
	attr.insns = (uintptr_t)insns;
	attr.license = (uintptr_t) "MIT";

	const int program = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));

	if (program < 0 || socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) < 0 ||
	    setsockopt(pair[1], SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof(program)) < 0)
		return perror("bpf-filter"), 1;
	for (int i = 0; i < 100000; i++)
		send(pair[0], "x", 1, 0);
	/* A recorder can ask for the code only while the program exists. */
	sleep(2);
	return 0;
}
