/* About 25 ms of work in four functions. tenth() has a tenth of it, times the first argument in
 * percent. */
#include <stdlib.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

#define WORK(name)                                                                                 \
	APART __attribute__((aligned(64))) static unsigned long name(unsigned long x, long rounds) \
	{                                                                                          \
		for (long i = 0; i < rounds; i++)                                                  \
			x = (x ^ x >> 29) * 0x9e3779b97f4a7c15 + 1;                                \
		return x;                                                                          \
	}

WORK(half)
WORK(quarter)
WORK(rest)
WORK(tenth)

int main(int argc, char **argv)
{
	const long percent = argc > 1 ? atol(argv[1]) : 100;
	unsigned long x = 1;

	for (int i = 0; i < 97; i++)
		x = tenth(rest(quarter(half(x, 65000), 32500), 19500), 130 * percent);
	return x == 0;
}
