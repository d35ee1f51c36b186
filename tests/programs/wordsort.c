/* Makes N pseudo-random words, sorts them and prints a hash: a small workload with a real profile.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	WORD_SIZE = 12
};

__attribute__((noinline)) static void make_words(char *words, size_t count)
{
	uint64_t state = 1;

	for (size_t i = 0; i < count * WORD_SIZE; i++) {
		state = state * 6364136223846793005u + 1442695040888963407u;
		words[i] = i % WORD_SIZE == WORD_SIZE - 1 ? '\0' : (char)('a' + (state >> 40) % 26);
	}
}

static int compare_words(const void *a, const void *b)
{
	return memcmp(a, b, WORD_SIZE) < 0 ? -1 : 1;
}

__attribute__((noinline)) static uint64_t hash_words(const char *words, size_t count)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < count * WORD_SIZE; i++)
		hash = (hash ^ (uint8_t)words[i]) * 1099511628211u;
	return hash;
}

int main(int argc, char **argv)
{
	const size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 100000;
	char *words = calloc(count + 1, WORD_SIZE);

	if (!words)
		return 1;
	make_words(words, count);
	qsort(words, count, WORD_SIZE, compare_words);
	printf("%016jx\n", (uintmax_t)hash_words(words, count));
	free(words);
	return 0;
}
