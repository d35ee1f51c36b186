/* Calls whose numbers and callers are known: recursion, tail calls, a fork, a signal, coroutines.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

static volatile long sink;
static ucontext_t outside, inside;

APART void spin(long turns)
{
	while (turns--)
		sink++;
}

APART long odd(long n);

APART long even(long n)
{
	spin(3);
	return n ? odd(n - 1) + sink : 0;
}

APART long odd(long n)
{
	return even(n - 1) + sink;
}

APART void last(void)
{
	spin(5);
	sink++;
}

APART void pass_on(void)
{
	last();
}

APART void request(long size)
{
	spin(size);
	pass_on();
	sink++;
}

APART void handler(int number)
{
	spin(number);
	sink++;
}

APART void coroutine(void)
{
	for (;;) {
		spin(100000);
		swapcontext(&inside, &outside);
	}
}

APART void in_child(void)
{
	spin(7);
	_exit(0);
}

APART void unused(void)
{
	sink--;
}

static void switch_stacks(void)
{
	static char stack[1 << 16];

	getcontext(&inside);
	inside.uc_stack = (stack_t){ stack, 0, sizeof(stack) };
	makecontext(&inside, coroutine, 0);
	for (int i = 0; i < 5; i++)
		swapcontext(&outside, &inside);
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "switch"))
		switch_stacks();
	for (long i = 0; i < 10; i++)
		even(2 * i);
	for (long i = 0; i < 20; i++)
		request(i == 7 ? 3000 : i == 13 ? 2000 : 10);
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	if (!fork())
		in_child();
	wait(NULL);
	return 0;
}
