/* Several symbols at one address: other names of one function, or functions that were folded. */
#include "code/symbols/table.h"

#include "base/search.h"

enum {
	COMPARED_MAX = 64
};

static size_t count_digits(const char *name)
{
	size_t count = 0;

	for (; *name; name++)
		count += *name >= '0' && *name <= '9';
	return count;
}

/* How well `name` does as what the others are derived from: strtol beside strtoll and strtoq, or
 * less surely signal beside bsd_signal. */
static size_t derivations(const char *name, const struct pp_table_symbol *group, size_t count)
{
	const size_t length = strlen(name);
	size_t score = 0;

	for (size_t i = 0; i < count; i++) {
		const char *other = group[i].name, *found = strstr(other, name);

		if (found && other[0] != '_' && strlen(other) > length)
			score = PP_MAX(score, found == other ? 2u : 1u);
	}
	return score;
}

/* Digits mark the variants for a width, as in cbrtf64 and open64. */
static const struct pp_table_symbol *choose(const struct pp_table_symbol *group, size_t count)
{
	const struct pp_table_symbol *best = group;

	for (const struct pp_table_symbol *rival = group + 1; rival < group + count; rival++) {
		if (!rival->size || rival->name[0] == '_' ||
		    rival->rank < PP_MIN(group->rank, PP_RANK_WEAK))
			continue;

		const int order = PP_COMPARE(count_digits(rival->name), count_digits(best->name));

		if (order < 0 || (!order && derivations(rival->name, group, count) >
						    derivations(best->name, group, count)))
			best = rival;
	}
	return best;
}

static bool is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* The C library's, which are strong in its dynamic linker. */
static bool are_known_aliases(const char *a, const char *b)
{
	static const char *const pairs[][2] = { { "bcmp", "memcmp" },
						{ "index", "strchr" },
						{ "rindex", "strrchr" },
						{ "memcpy", "memmove" } };

	for (size_t i = 0; i < 2 * PP_COUNT(pairs); i++)
		if (!strcmp(a, pairs[i / 2][i % 2]) && !strcmp(b, pairs[i / 2][!(i % 2)]))
			return true;
	return false;
}

/* In C, an alias is nearly always weak, or a variation on the name. */
static bool may_be_folded(const struct pp_table_symbol *a, const struct pp_table_symbol *b)
{
	if (!a->size || a->size != b->size || a->data || a->indirect || b->indirect ||
	    a->name == b->name)
		return false;
	if (is_mangled(a->name) && is_mangled(b->name))
		return strcmp(a->name, b->name) != 0;
	return !is_mangled(a->name) && !is_mangled(b->name) &&
	       (a->rank == PP_RANK_LOCAL || a->rank == PP_RANK_GLOBAL) &&
	       (b->rank == PP_RANK_LOCAL || b->rank == PP_RANK_GLOBAL) &&
	       !strstr(a->name, b->name) && !strstr(b->name, a->name) &&
	       !are_known_aliases(a->name, b->name);
}

struct pp_table_symbol pp_symbol_table_choose_alias(struct pp_symbol_table *table,
						    const struct pp_table_symbol *group,
						    size_t count)
{
	if (count == 2 && !strcmp(group[0].name, group[1].name))
		return group[0];
	count = PP_MIN(count, COMPARED_MAX);

	struct pp_table_symbol chosen = *choose(group, count);
	bool reserved = false; /* as in a C library, whose other names for it are all aliases */

	for (size_t i = 0; i < count; i++) {
		chosen.label &= group[i].label;
		reserved |= group[i].name[0] == '_' && !is_mangled(group[i].name);
	}
	for (size_t i = 0; i < count && !reserved; i++) {
		if (!may_be_folded(&chosen, &group[i]))
			continue;
		chosen.has_twins = true;
		PP_VEC_PUSH(&table->twins, (struct pp_twin){ chosen.start, group[i].name });
	}
	return chosen;
}

size_t pp_symbol_table_twins(const struct pp_symbol_table *table, uint64_t start,
			     const struct pp_twin **first)
{
	const size_t end = PP_VEC_RANK(&table->twins, start, start);
	size_t begin = end;

	while (begin && table->twins.items[begin - 1].start == start)
		begin--;
	*first = begin < end ? &table->twins.items[begin] : NULL;
	return end - begin;
}
