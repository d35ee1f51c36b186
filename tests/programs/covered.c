/* Loops, conditions, recursion and code that never runs, for comparing counts with gcov's and
 * callgrind's. */
static volatile int sink;

static int collatz(int n)
{
	int steps = 0;

	while (n != 1) {
		if (n % 2)
			n = 3 * n + 1;
		else
			n /= 2;
		steps++;
	}
	return steps;
}

static int depth(int n)
{
	if (n == 0)
		return 0;
	return 1 + depth(n - 1);
}

void unused(int n)
{
	if (n > 3)
		return;
	sink = n;
}

int main(int argc, char **argv)
{
	for (int i = 1; i <= 30; i++) {
		if (i % 3 == 0 && collatz(i) > 10)
			sink += depth(i);
		if (argc > 5)
			unused(argv[1][0]);
	}
	return 0;
}
