/* recursion N: a function that calls itself N deep. */
#include <stdlib.h>

__attribute__((noinline)) static int down(int depth)
{
	volatile int left = depth;

	return left ? down(depth - 1) + left : 0;
}

int main(int argc, char **argv)
{
	return argc < 2 || down((int)strtol(argv[1], NULL, 10)) < 0;
}
