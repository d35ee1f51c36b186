/*
 * Runs x86-64 code in anonymous memory, and only then tells its name: with the argument "map" in a
 * perf map, and with "dump" in a jitdump that also has its unwinding table.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
	CODE_LOAD = 0,
	UNWINDING_INFO = 4,
	PAGE = 4096,
};

/* clang-format off */
static const uint8_t code[16] = {
	0x48, 0x83, 0xec, 0x28, /*    sub $40, %rsp */
	0xff, 0xcf,             /* 1: dec %edi */
	0x75, 0xfc,             /*    jnz 1b */
	0x48, 0x83, 0xc4, 0x28, /*    add $40, %rsp */
	0xc3,                   /*    ret */
};

/* As if it lay right after the code. */
static const uint8_t eh_frame[56] = {
	20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, /* a CIE */
	0x0c, 7, 8, 0x90, 1, 0, 0,                                     /* rsp + 8; rip at -8 */
	20, 0, 0, 0, 28, 0, 0, 0, 0xd0, 0xff, 0xff, 0xff, 16, 0, 0, 0, 0, /* an FDE */
	0x44, 0x0e, 48, 0x48, 0x0e, 8, 0,
};
/* clang-format on */

static const char name[16] = "countdown";

static void put32(FILE *file, uint64_t value)
{
	fwrite(&value, 4, 1, file);
}

static void put64(FILE *file, uint64_t value)
{
	fwrite(&value, 8, 1, file);
}

static void begin_record(FILE *file, uint32_t type, size_t size, uint64_t time)
{
	put32(file, type);
	put32(file, 16 + size);
	put64(file, time);
}

static void write_dump(FILE *file, uintptr_t address, uint64_t time)
{
	const uint32_t header[] = { 0x4a695444, 1, 40, 62, 0, (uint32_t)getpid() };

	fwrite(header, sizeof(header), 1, file);
	put64(file, time);
	put64(file, 0);
	begin_record(file, UNWINDING_INFO, 24 + sizeof(eh_frame), time);
	put64(file, sizeof(eh_frame));
	put64(file, 0); /* the size of its header */
	put64(file, sizeof(eh_frame));
	fwrite(eh_frame, sizeof(eh_frame), 1, file);
	begin_record(file, CODE_LOAD, 40 + strlen(name) + 1 + sizeof(code), time);
	put32(file, (uint32_t)getpid());
	put32(file, (uint32_t)getpid());
	put64(file, address);
	put64(file, address);
	put64(file, sizeof(code));
	put64(file, 1);
	fwrite(name, strlen(name) + 1, 1, file);
	fwrite(code, sizeof(code), 1, file);
}

int main(int argc, char **argv)
{
	const int dump = argc > 1 && !strcmp(argv[1], "dump");
	void *memory = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void (*countdown)(int);
	struct timespec start;
	char path[64];

	snprintf(path, sizeof(path), dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());

	FILE *file = dump ? fopen(path, "w+") : NULL;

	if (file &&
	    mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) == MAP_FAILED)
		return 1;
	memcpy(memory, code, sizeof(code));
	memcpy((void *)&countdown, (void *)&memory, sizeof(countdown));
	clock_gettime(CLOCK_MONOTONIC, &start);
	while (clock() < CLOCKS_PER_SEC / 10)
		countdown(1000000);
	usleep(500000); /* until the samples have gone down the pipeline */
	if (file)
		write_dump(file, (uintptr_t)memory,
			   (uint64_t)start.tv_sec * 1000000000 + (uint64_t)start.tv_nsec);
	else if ((file = fopen(path, "w")))
		fprintf(file, "%lx %zx %s\n", (unsigned long)memory, sizeof(code), name);
	return !file || fclose(file) != 0;
}
