/*
 * Spins in code that is not where the kernel says.
 *	moved anonymous|memfd   in a copy of its own code, put in the place of the original
 *	moved ZIP OFFSET        in the function at that offset of a zip file
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
	PAGE = 4096
};

__attribute__((noinline, section("hot"), aligned(PAGE))) static void serve(void)
{
	for (volatile int i = 0; i < 1000000;)
		i = i + 1;
}

static void *move(void *page, int fd)
{
	static char copy[PAGE];

	memcpy(copy, page, PAGE);
	if ((fd >= 0 && ftruncate(fd, PAGE) < 0) ||
	    mmap(page, PAGE, PROT_READ | PROT_WRITE,
		 MAP_FIXED | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED), fd, 0) != page ||
	    mprotect(memcpy(page, copy, PAGE), PAGE, PROT_READ | PROT_EXEC) < 0)
		exit(1);
	return page;
}

static void *map(const char *path, long offset)
{
	char *page = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(path, O_RDONLY),
			  offset - offset % PAGE);

	return page + offset % PAGE;
}

int main(int argc, char **argv)
{
	void *code = argc > 2 ? map(argv[1], strtol(argv[2], NULL, 0))
			      : move((void *)serve,
				     strcmp(argv[1], "memfd") ? -1 : memfd_create("text", 0));

	while (clock() < CLOCKS_PER_SEC / 20)
		((void (*)(void))code)();
	return 0;
}
