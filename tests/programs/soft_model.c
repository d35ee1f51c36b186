/* Work whose cost is not in its number of instructions. It needs no C library, so any tool runs it
 * alike. */
#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

enum {
	SIDE = 1024,
	TURNS = 100000,
};

static long matrix[SIDE + 512][SIDE] __attribute__((aligned(4096)));
static volatile long sink;

APART static void by_rows(void)
{
	for (int row = 0; row < SIDE + 512; row++)
		for (int column = 0; column < SIDE; column++)
			sink += matrix[row][column];
}

APART static void by_columns(void)
{
	for (int column = 0; column < SIDE; column++)
		for (int row = 0; row < SIDE + 512; row++)
			sink += matrix[row][column];
}

/* 48 kB of code, which does not fit the first cache. */
APART static void sprawl(void)
{
	__asm__ volatile(".rept 4800; movabs $1, %%rax; .endr" : : : "rax");
}

APART static void branch(unsigned long mask)
{
	for (unsigned long i = 0, random = 1; i < TURNS; i++) {
		random = random * 6364136223846793005 + 1442695040888963407;
		if (random >> 63 & mask)
			sink++;
	}
}

APART static void steady(void)
{
	branch(0);
	sink++;
}

APART static void erratic(void)
{
	branch(1);
	sink++;
}

/* 3000000 stores, 500 copies, 40 comparisons of which the last differs, and nothing. */
APART static void repeat(void)
{
	char *to = (char *)matrix, *from = to + 4096;
	long count = 3000000;

	__asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory");
	count = 500;
	__asm__ volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
	count = 100;
	from[39] = 1;
	__asm__ volatile("repe cmpsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
	count = 0;
	__asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory");
}

APART void begin(void)
{
	by_rows();
	by_columns();
	for (int i = 0; i < 20; i++)
		sprawl();
	steady();
	erratic();
	repeat();
	__asm__ volatile("syscall" : : "a"(60), "D"(0));
}
