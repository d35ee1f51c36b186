/* Calls functions of each kind that a probe must find: N times in each of a thread, a child and
 * main. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

struct point {
	int x;
	unsigned int flag : 3;
	int small : 5;
	const char *label;
	struct point *next;
	char tag[8];
};

volatile long watched, sink;
static int calls;

/* On a page of its own, which nothing reads before a probe does. */
static const char untouched[1 << 20] = { [1 << 19] = 'c', 'o', 'l', 'd' };

__attribute__((section(".probes"))) volatile unsigned short tick_semaphore;

KEPT int parse_line(int len, const char *name)
{
	sink = (long)name;
	long doubled = 2L * len + sink % 1;

	sink = doubled; /* the line with a local */
	return -len;
}

static inline __attribute__((always_inline)) void parse_inlined(int value)
{
	sink = value;
}

/* Its constant argument makes GCC replace it with a clone. */
static KEPT void parse_cloned(int value, int scale)
{
	for (int i = 0; i < scale; i++)
		sink += value;
}

KEPT void visit(struct point *point, long b, long c, long d, long e, long f, long seventh)
{
	__asm__ volatile("" ::: "memory");
	sink = (long)point + b + c + d + e + f + seventh;
}

static void mark(int number, const char *text)
{
	__asm__ volatile("1: nop\n"
			 ".pushsection .note.stapsdt, \"\", @note\n"
			 ".balign 4\n.4byte 8, 3f - 2f, 3\n.asciz \"stapsdt\"\n"
			 "2: .8byte 1b, 0, tick_semaphore\n"
			 ".asciz \"demo\", \"tick\", \"-4@%0 8@%1\"\n"
			 "3: .balign 4\n.popsection" ::"nor"(number),
			 "r"(text));
}

static void *work(void *unused)
{
	struct point far = { .x = -7 }, near = { 0, 5, -3, untouched + (1 << 19), &far, "near" };

	for (int i = 0; i < calls; i++) {
		sink = parse_line(i, i % 2 ? "odd" : "even");
		parse_inlined(i);
		parse_cloned(i, 100);
		parse_inlined(i + 1000);
		near.x = i;
		visit(&near, 2, 3, 4, 5, 6, -i);
		if (tick_semaphore)
			mark(-i, "marked");
		watched = i;
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	int status;

	calls = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
	if (argc > 2)
		return work(NULL) != NULL;

	const pid_t child = fork();

	if (child == 0)
		_exit(work(NULL) != NULL);
	if (child < 0 || pthread_create(&thread, NULL, work, NULL) != 0)
		return 1;
	work(NULL);
	return pthread_join(thread, NULL) != 0 || waitpid(child, &status, 0) != child ||
	       status != 0;
}
