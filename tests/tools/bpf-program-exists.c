/* Exits 0 if the kernel has a BPF program with the given id. */
#include <bpf/bpf.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	return argc != 2 || bpf_prog_get_fd_by_id((__u32)strtoul(argv[1], NULL, 10)) < 0;
}
