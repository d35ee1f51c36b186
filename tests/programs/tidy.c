/* One program in several shapes, chosen by macros, for the gate's tests. */
#include <string.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#define FLAT inline __attribute__((always_inline))

#ifndef SCAN
#define SCAN APART
#endif
#ifndef SCANS
#define SCANS 1
#endif
#ifndef SCAN_LENGTH
#define SCAN_LENGTH 400
#endif
#ifndef MIX_LENGTH
#define MIX_LENGTH 400
#endif
#ifndef CLEARED
#define CLEARED 4096
#endif
#ifndef STRIDE
#define STRIDE 1
#endif

char buffer[1 << 20];
volatile long sink;

static SCAN void scan(void)
{
	for (int i = 0; i < SCAN_LENGTH; i++)
		sink += i;
}

static APART void parse(void)
{
	for (volatile int i = 0; i < SCANS; i++)
#ifdef PASTED
		for (int k = 0; k < SCAN_LENGTH; k++)
			sink += k;
#else
		scan();
#endif
}

static APART void check(void)
{
#ifndef UNCHECKED
	scan();
#endif
	sink++;
}

static APART void mix(long stride)
{
	for (long i = 0; i < MIX_LENGTH; i++)
		sink ^= buffer[i * stride];
}

static APART void clear(size_t size)
{
	memset(buffer, 0, size);
}

int main(void)
{
	for (int i = 0; i < 100; i++) {
		parse();
		check();
		mix(STRIDE);
		clear(CLEARED);
	}
	return 0;
}
