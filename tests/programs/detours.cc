// Leaves functions in every way but a plain return. After each, main calls landed().
#include <csetjmp>
#include <csignal>
#include <cstdlib>

#define FUNCTION extern "C" __attribute__((noipa))

static jmp_buf place;
static volatile int count;

FUNCTION void landed()
{
	count++;
}
FUNCTION void leaf()
{
	count++;
}
FUNCTION void tail_caller()
{
	leaf();
}
FUNCTION void in_handler()
{
	count++;
}
FUNCTION void pointed_at()
{
	count++;
}

FUNCTION void handler(int)
{
	in_handler();
	count++;
}

FUNCTION void descend(int depth, bool throws)
{
	if (depth)
		descend(depth - 1, throws);
	else if (throws)
		throw 1;
	else
		longjmp(place, 1);
	count++;
}

int main()
{
	void (*volatile pointer)() = pointed_at;
	int (*volatile absolute)(int) = abs;

	tail_caller();
	landed();
	if (!setjmp(place))
		descend(3, false);
	landed();
	try {
		descend(3, true);
	} catch (int) {
		landed();
	}
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	landed();
	pointer();
	landed();
	for (int i = 0; i < 3; i++)
		count += rand() + absolute(i);
	landed();
	return 0;
}
