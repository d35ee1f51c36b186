/* A workload for LZ4: compresses generated text at a fast and at a high level, and expands it. */
#include "lz4.h"
#include "lz4hc.h"

#include <stdio.h>
#include <string.h>

enum {
	SIZE = 1 << 17,
	HIGH_LEVEL = 9
};

static char text[SIZE], packed[2 * SIZE], expanded[SIZE];

int main(void)
{
	static const char *const words[] = { "stream ", "record ",  "of ", "the ",
					     "trace, ", "sample\n", "a " };
	unsigned state = 1;
	int same = 0;

	for (size_t at = 0; at + sizeof("stream ") < SIZE; at += strlen(text + at)) {
		state = state * 1103515245 + 12345;
		snprintf(text + at, SIZE - at, "%s",
			 words[(state >> 16) % (sizeof(words) / sizeof(*words))]);
	}
	for (int high = 0; high < 2; high++) {
		const int size =
			high ? LZ4_compress_HC(text, packed, SIZE / 8, sizeof(packed), HIGH_LEVEL)
			     : LZ4_compress_default(text, packed, SIZE, sizeof(packed));
		const int length = LZ4_decompress_safe(packed, expanded, size, SIZE);

		same += length > 0 && !memcmp(text, expanded, (size_t)length);
	}
	printf("%d\n", same);
	return 0;
}
