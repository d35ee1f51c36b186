/* Matching two versions of code, and of a function's name. */
#include "../support/unit.h"

#include "analyze/compare/align.h"
#include "analyze/compare/names.h"

#include <stdlib.h>
#include <string.h>

enum {
	LENGTH_MAX = 40
};

struct words {
	uint64_t base[LENGTH_MAX], next[LENGTH_MAX];
};

static double are_equal(const void *context, size_t base, size_t next)
{
	const struct words *words = context;

	return words->base[base] == words->next[next];
}

static int64_t distance(const void *context, size_t base, size_t next)
{
	(void)context;
	return (int64_t)next - (int64_t)base;
}

/* By the textbook's table. */
static size_t longest_common(const struct words *words, size_t rows, size_t columns)
{
	size_t table[LENGTH_MAX + 1][LENGTH_MAX + 1] = { 0 };

	for (size_t i = 0; i < rows; i++)
		for (size_t k = 0; k < columns; k++)
			table[i + 1][k + 1] = words->base[i] == words->next[k]
						      ? table[i][k] + 1
						      : PP_MAX(table[i][k + 1], table[i + 1][k]);
	return table[rows][columns];
}

static void without_a_penalty_it_finds_a_longest_common_subsequence(void)
{
	uint64_t seed = 1;

	for (int n = 0; n < 2000; n++) {
		const size_t rows = unit_random(&seed) % LENGTH_MAX,
			     columns = unit_random(&seed) % LENGTH_MAX;
		size_t partners[LENGTH_MAX], pairs = 0, least = 0;
		struct words words;

		for (size_t i = 0; i < LENGTH_MAX; i++) {
			words.base[i] = unit_random(&seed) % 5;
			words.next[i] = unit_random(&seed) % 5;
		}
		pp_align(&(struct pp_alignment){ rows, columns, are_equal, distance, &words },
			 partners);
		for (size_t i = 0; i < rows; i++) {
			if (partners[i] == PP_UNMATCHED)
				continue;
			CHECK(partners[i] >= least && partners[i] < columns &&
			      are_equal(&words, i, partners[i]) > 0);
			least = partners[i] + 1;
			pairs++;
		}
		CHECK(pairs == longest_common(&words, rows, columns));
	}
}

static void scopes_arguments_and_suffixes_come_off_a_name(void)
{
	static const char *const names[][2] = {
		{ "parse.constprop.0.isra.0", "parse" },
		{ "a::b<c::d, e<f>>::parse<int>", "parse" },
		{ "(anonymous namespace)::parse(a::b const&) const", "parse" },
		{ "a::operator<", "operator<" },
		{ "<a::B as c::D>::parse", "parse" },
		{ "a::parse::<u8>", "parse" },
		{ "_ZN1a5parseEv.cold", "parse" },
		{ "parse@plt", "parse@plt" },
	};

	for (size_t i = 0; i < PP_COUNT(names); i++) {
		char *name = pp_name_unqualified(names[i][0]);
		const bool right = !strcmp(name, names[i][1]);

		free(name);
		CHECK(right);
	}
}

int main(void)
{
	RUN(without_a_penalty_it_finds_a_longest_common_subsequence);
	RUN(scopes_arguments_and_suffixes_come_off_a_name);
	return 0;
}
