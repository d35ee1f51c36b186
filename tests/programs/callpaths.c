/* Calls getppid() at the end of the kind of stack that its argument names. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;

NOINLINE void leaf(void)
{
	sink = getppid();
}

NOINLINE void recurse(int depth)
{
	volatile char frame[200];

	frame[0] = 0;
	if (depth)
		recurse(depth - 1);
	else
		leaf();
	sink = frame[0] != 0;
}

NOINLINE void deep(void)
{
	recurse(599);
	sink = 0;
}

NOINLINE void bottomless(void)
{
	recurse(1500);
	sink = 0;
}

NOINLINE void handler(int number)
{
	leaf();
	sink = number;
}

NOINLINE void signalled(void)
{
	static char other[1 << 16];

	sigaltstack(&(stack_t){ other, 0, sizeof(other) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	sink = raise(SIGUSR1);
}

NOINLINE int compare(const void *left, const void *right)
{
	leaf();
	return left < right;
}

NOINLINE void sorted(void)
{
	qsort((int[]){ 2, 1 }, 2, sizeof(int), compare);
	sink = 0;
}

NOINLINE void *run(void *argument)
{
	leaf();
	return argument;
}

NOINLINE void threaded(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, run, NULL);
	pthread_join(thread, NULL);
}

NOINLINE void fibre(void)
{
	leaf();
	sink = 0;
}

NOINLINE void switched(void)
{
	static char stack[1 << 16];
	ucontext_t back, context;

	getcontext(&context);
	context.uc_stack = (stack_t){ stack, 0, sizeof(stack) };
	context.uc_link = &back;
	makecontext(&context, fibre, 0);
	swapcontext(&back, &context);
}

NOINLINE void aligned(void)
{
	volatile char fixed[64] __attribute__((aligned(64)));
	volatile char *varying = __builtin_alloca((size_t)sink % 64 + 1);

	fixed[0] = varying[0] = 0;
	leaf();
	sink = fixed[0] != 0;
}

/* Makes a frame record, and calls its argument. */
NOINLINE void generated(void)
{
#ifdef __aarch64__
	static const unsigned int code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
					     0xd65f03c0 };
#else
	static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#endif
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	((void (*)(void (*)(void)))page)(leaf);
	sink = 0;
}

/* The two libraries take the same addresses in turn, and have frames of different sizes. */
NOINLINE void loaded(void)
{
	for (int i = 0; i < 2; i++) {
		void *library = dlopen(i ? "./second.so" : "./first.so", RTLD_NOW);

		((void (*)(void (*)(void)))dlsym(library, i ? "second" : "first"))(leaf);
		dlclose(library);
	}
}

/* callpaths KIND [TIMES]: the pauses let the recorder load its tables. */
int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*function)(void);
	} kinds[] = { { "deep", deep },           { "bottomless", bottomless },
		      { "signalled", signalled }, { "sorted", sorted },
		      { "threaded", threaded },   { "switched", switched },
		      { "aligned", aligned },     { "generated", generated },
		      { "loaded", loaded } };

	for (long left = argc > 2 ? strtol(argv[2], NULL, 10) : 1; left--; usleep(left ? 40000 : 0))
		for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
			if (strstr(argv[1], kinds[i].name))
				kinds[i].function();
	return 0;
}
