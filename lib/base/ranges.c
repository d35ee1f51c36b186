#include "base/ranges.h"

#include "base/search.h"

static int compare_ranges(const void *left, const void *right)
{
	const struct pp_range_entry *a = left, *b = right;

	return a->start != b->start ? PP_COMPARE(a->start, b->start)
				    : PP_COMPARE(a->value, b->value);
}

/* Of the first `count` ranges, how many there are up to the last that ends after `address`. */
static size_t up_to_last_past(const struct pp_range_entry *list, size_t count, uint64_t address)
{
	while (count && list[count - 1].end <= address)
		count = list[count - 1].outer;
	return count;
}

void pp_ranges_sort(struct pp_ranges *ranges)
{
	struct pp_range_entry *list = ranges->list.items;

	PP_VEC_SORT(&ranges->list, compare_ranges);
	for (size_t i = 0; i < ranges->list.count; i++)
		list[i].outer = up_to_last_past(list, i, list[i].end);
}

const struct pp_range_entry *pp_ranges_next(const struct pp_ranges *ranges, uint64_t address,
					    const struct pp_range_entry *previous)
{
	const struct pp_range_entry *list = ranges->list.items;
	const size_t count = up_to_last_past(list,
					     previous ? (size_t)(previous - list)
						      : PP_VEC_RANK(&ranges->list, start, address),
					     address);

	return count ? &list[count - 1] : NULL;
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
