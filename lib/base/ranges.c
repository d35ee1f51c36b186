#include "base/ranges.h"

#include "base/search.h"

static int compare_ranges(const void *left, const void *right)
{
	const struct pp_range_entry *a = left, *b = right;

	return a->start != b->start ? PP_COMPARE(a->start, b->start)
				    : PP_COMPARE(a->value, b->value);
}

void pp_ranges_sort(struct pp_ranges *ranges)
{
	uint64_t reach = 0;

	PP_VEC_SORT(&ranges->list, compare_ranges);
	for (size_t i = 0; i < ranges->list.count; i++)
		ranges->list.items[i].reach = reach = PP_MAX(reach, ranges->list.items[i].end);
}

const struct pp_range_entry *pp_ranges_next(const struct pp_ranges *ranges, uint64_t address,
					    const struct pp_range_entry *previous)
{
	const struct pp_range_entry *list = ranges->list.items;

	for (size_t i = previous ? (size_t)(previous - list)
				 : PP_VEC_RANK(&ranges->list, start, address);
	     i-- > 0 && list[i].reach > address;)
		if (list[i].end > address)
			return &list[i];
	return NULL;
}

static const struct pp_range_entry *extreme(const struct pp_ranges *ranges, uint64_t address,
					    int sign)
{
	const struct pp_range_entry *best = NULL;

	for (const struct pp_range_entry *range = NULL;
	     (range = pp_ranges_next(ranges, address, range));)
		if (!best || PP_COMPARE(range->value, best->value) == sign)
			best = range;
	return best;
}

const struct pp_range_entry *pp_ranges_lowest(const struct pp_ranges *ranges, uint64_t address)
{
	return extreme(ranges, address, -1);
}

const struct pp_range_entry *pp_ranges_highest(const struct pp_ranges *ranges, uint64_t address)
{
	return extreme(ranges, address, 1);
}
