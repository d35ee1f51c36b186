/* Loops, calls and data in a program that needs no library, to be built for any architecture. */
int table[64];
int (*hook)(int);

static inline __attribute__((always_inline)) int scramble(int value)
{
	return (value ^ table[value & 63]) + 3; /* the inlined line */
}

__attribute__((noinline)) int leaf(int value)
{
	return value < 0 ? table[1] - value : table[2] ^ value;
}

__attribute__((noinline)) int work(int count, float limit)
{
	int sum = 0;

	for (int i = 0; i < count; i++) {
		if (sum & 4)
			sum += leaf(i); /* the call */
		else if (hook)
			sum -= hook(sum);
		while (sum > 1000)
			sum = scramble(sum >> 1); /* the inlining line */
	}
	return sum + (__builtin_signbit(limit) ? leaf(sum) : 1);
}

int entry(void)
{
	for (;;)
		table[0] = work(table[3], 2);
}
