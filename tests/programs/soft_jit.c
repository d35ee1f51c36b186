/*
 * Generates a function, names it in a perf map, and calls it; given "patch", changes a constant and
 * calls it again. Prints the map's path. Each call runs 550002 instructions.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern const char code[], addend[], code_end[];
__asm__(".pushsection .rodata; code: xor %eax, %eax\n"
	"1: test $1, %dil; jz 2f; add $3, %rax; jmp 3f\n"
	"2: add $5, %rax; addend = . - 1\n"
	"3: dec %rdi; jnz 1b; ret; code_end: .popsection");

int main(int argc, char **argv)
{
	char name[64], *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *function = memcpy(page + 100, code, code_end - code);

	sprintf(name, "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(name, "w");

	fprintf(map, "%lx %lx generated\n", (long)function, (long)(code_end - code));
	fclose(map);
	puts(name);
	((long (*)(long))function)(100000);
	if (argv[argc - 1][0] == 'p') {
		function[addend - code] = 7;
		((long (*)(long))function)(100000);
	}
	return 0;
}
