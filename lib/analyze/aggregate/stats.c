#include "analyze/aggregate/stats.h"

#include <math.h>

enum {
	KEPT_BITS = 11,
	ZERO_BIN = PP_BINS_MAX / 2
};

void pp_stats_free(struct pp_stats *stats)
{
	pp_map_free(&stats->occurrences);
}

static int bit_length(uint64_t value)
{
	return value ? 64 - __builtin_clzll(value) : 0;
}

static void add_occurrences(struct pp_stats *stats, uint64_t negative, uint64_t magnitude,
			    uint64_t count)
{
	const int excess = bit_length(magnitude) - KEPT_BITS;

	if (stats->occurrences.entries.count >= PP_STATS_EXACT_VALUES && excess > 0) {
		magnitude = magnitude >> excess << excess;
		stats->approximate = true;
	}
	*pp_map_at(&stats->occurrences, negative, magnitude) += count;
}

static void add_summary(struct pp_stats *stats, uint64_t count, long double total, long double min,
			long double max)
{
	stats->min = stats->count ? PP_MIN(stats->min, min) : min;
	stats->max = stats->count ? PP_MAX(stats->max, max) : max;
	stats->count += count;
	stats->total += total;
}

void pp_stats_add(struct pp_stats *stats, uint64_t count, long double total, long double min,
		  long double max)
{
	if (!count)
		return;

	const long double magnitude = fabsl(total / (long double)count);

	add_summary(stats, count, total, min, max);
	stats->approximate |= min != max;
	add_occurrences(stats, total < 0, magnitude < 0x1p64L ? (uint64_t)magnitude : UINT64_MAX,
			count);
}

void pp_stats_merge(struct pp_stats *stats, const struct pp_stats *other)
{
	if (!other->count)
		return;
	add_summary(stats, other->count, other->total, other->min, other->max);
	stats->approximate |= other->approximate;
	for (size_t i = 0; i < other->occurrences.entries.count; i++) {
		const struct pp_map_entry *entry = &other->occurrences.entries.items[i];

		add_occurrences(stats, entry->key, entry->subkey, entry->value);
	}
}

static long double value_of(const struct pp_map_entry *entry)
{
	return entry->key ? -(long double)entry->subkey : (long double)entry->subkey;
}

static int compare_entries(const void *a, const void *b)
{
	return PP_COMPARE(value_of(a), value_of(b));
}

long double pp_stats_percentile(const struct pp_stats *stats, double percent)
{
	const size_t count = stats->occurrences.entries.count;
	/* In whole millionths, since 99.9 has no exact binary form. */
	const long double rank = roundl(percent * 1e4L) * (long double)stats->count / 1e6L;
	struct pp_map_entry *sorted = pp_alloc(count, sizeof(*sorted));
	size_t at = 0;

	memcpy(sorted, stats->occurrences.entries.items, count * sizeof(*sorted));
	pp_sort(sorted, count, sizeof(*sorted), compare_entries);
	for (uint64_t reached = sorted[0].value; at + 1 < count && (long double)reached < rank;)
		reached += sorted[++at].value;

	const long double value = value_of(&sorted[at]);

	free(sorted);
	return PP_MAX(PP_MIN(value, stats->max), stats->min);
}

static struct pp_bin bin_at(int index, uint64_t count)
{
	const int bits = abs(index - ZERO_BIN);
	const long double least = bits ? ldexpl(1, bits - 1) : 0, most = ldexpl(1, bits) - 1;

	return index < ZERO_BIN ? (struct pp_bin){ -most, -least, count }
				: (struct pp_bin){ least, most, count };
}

size_t pp_stats_bins(const struct pp_stats *stats, struct pp_bin bins[PP_BINS_MAX])
{
	uint64_t counts[PP_BINS_MAX] = { 0 };
	int first = PP_BINS_MAX, last = -1;
	size_t count = 0;

	for (size_t i = 0; i < stats->occurrences.entries.count; i++) {
		const struct pp_map_entry *entry = &stats->occurrences.entries.items[i];
		const int index = ZERO_BIN + (entry->key ? -1 : 1) * bit_length(entry->subkey);

		counts[index] += entry->value;
		first = PP_MIN(first, index);
		last = PP_MAX(last, index);
	}
	for (int index = first; index <= last; index++)
		bins[count++] = bin_at(index, counts[index]);
	return count;
}
