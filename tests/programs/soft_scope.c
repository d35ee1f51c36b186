/* Each argument names a way into handle(), or out of it. All work in leaf(), which main() does too.
 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

static volatile long sink;
static jmp_buf escape;

/* 2 * n + 1 instructions. */
void leaf(long n);
__asm__(".text; .globl leaf; .type leaf, @function\n"
	"leaf: dec %rdi; jnz leaf; ret; .size leaf, . - leaf");

APART void handle(int depth, int jump)
{
	leaf(100);
	if (depth)
		handle(depth - 1, jump);
	else if (jump)
		longjmp(escape, 1);
	sink++;
}

APART void *work(void *unused)
{
	for (int i = 0; i < 50; i++) {
		leaf(10000);
		handle(0, 0);
	}
	return unused;
}

APART void last(void)
{
	leaf(7);
}

static void threads(void)
{
	pthread_t ids[3];

	for (int i = 0; i < 3; i++)
		pthread_create(&ids[i], NULL, work, NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(ids[i], NULL);
}

static void run(const char *part)
{
	if (!strcmp(part, "call"))
		handle(0, 0);
	else if (!strcmp(part, "recurse"))
		handle(3, 0);
	else if (!strcmp(part, "jump") && !setjmp(escape))
		handle(2, 1);
	else if (!strcmp(part, "threads"))
		threads();
	else if (!strcmp(part, "fork") && fork())
		wait(NULL);
	else if (!strcmp(part, "long"))
		leaf(30000000);
	else if (!strcmp(part, "sleep"))
		sleep(2);
	else if (!strcmp(part, "snapshot"))
		kill(getppid(), SIGUSR2);
	else if (!strcmp(part, "last"))
		last();
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		leaf(1000);
		run(argv[i]);
	}
	return 0;
}
