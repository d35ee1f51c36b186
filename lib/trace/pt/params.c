#include "trace/pt/params.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/parse.h"

/* The words of perf's AUXTRACE_INFO record for intel_pt. */
enum {
	TIME_SHIFT = 1,
	TIME_MULT = 2,
	TIME_ZERO = 3,
	HAS_TIME_ZERO = 4,
	TSC_BIT = 5,
	NORETCOMP_BIT = 6,
	SNAPSHOT_MODE = 8,
	MTC_FREQUENCY_BITS = 11,
	TSC_NUMERATOR = 12,
	TSC_DENOMINATOR = 13,
	NOMINAL_RATIO = 15,
	FILTER_LENGTH = 16,
	FILTER_TEXT = 17,
};

/* Words of a perf_event_attr. */
enum {
	ATTR_CONFIG = 1,
	ATTR_FLAGS = 5,
	EXCLUDE_KERNEL = 1 << 5,
};

/* Bits of the event's config, which are those of IA32_RTIT_CTL. */
enum {
	CONFIG_PASS_THROUGH = 0,
	CONFIG_BRANCH = 13,
	CONFIG_EVENT_TRACE = 31,
	CONFIG_NO_TNT = 55,
};

enum {
	SECOND_NS = 1000000000
};

static uint64_t word(struct pp_bytes words, size_t index)
{
	return words.size / 8 > index ? pp_load_le64(words.data + 8 * index) : 0;
}

static uint64_t hash_of_file(const char *path)
{
	const char *name = pp_basename(path);

	return pp_hash_bytes((struct pp_bytes){ (const uint8_t *)name, strlen(name) });
}

/* "filter 0x1130/0x2a@/bin/ls" or "stop 0xffffffff81000000 / 0x10", as perf stores tracestop */
static bool parse_filter(char *text, struct pp_pt_filter *filter)
{
	char *at = text + strspn(text, " ");

	*filter = (struct pp_pt_filter){ .stops = pp_starts_with(at, "stop ") ||
						  pp_starts_with(at, "tracestop ") };
	if (!filter->stops && !pp_starts_with(at, "filter "))
		return false;
	filter->start = strtoull(strchr(at, ' '), &at, 0);
	filter->size = strtoull(at + strspn(at, " /"), &at, 0);
	at += strspn(at, " @");
	filter->file = *at ? hash_of_file(at) : 0;
	return true;
}

static void read_filters(struct pp_pt_params *params, struct pp_bytes words)
{
	const size_t start = FILTER_TEXT * sizeof(uint64_t);
	bool one_file = true;

	if (words.size <= start)
		return;

	char *text = pp_strndup((const char *)words.data + start,
				PP_MIN(words.size - start, word(words, FILTER_LENGTH)));

	for (char *rest = text; rest && params->filter_count < PP_PT_FILTERS_MAX;)
		params->filter_count +=
			parse_filter(strsep(&rest, ","), &params->filters[params->filter_count]);
	free(text);
	/* The name may be that of a link, so it is relied on only where it must be. */
	for (size_t i = 1; i < params->filter_count; i++)
		one_file &= params->filters[i].file == params->filters[0].file;
	for (size_t i = 0; one_file && i < params->filter_count; i++)
		params->filters[i].file = 0;
}

bool pp_pt_passes_filters(const struct pp_pt_params *params, const struct pp_defs *defs,
			  struct pp_location location)
{
	bool confined = false, inside = false;

	for (size_t i = 0; i < params->filter_count; i++) {
		const struct pp_pt_filter *filter = &params->filters[i];
		const uint64_t place = location.address >> 63 ? location.address
							      : pp_location_offset(defs, location);
		const bool hit =
			place - filter->start < filter->size &&
			(!filter->file ||
			 filter->file == hash_of_file(pp_string(
						 defs, pp_location_module(defs, location).path)));

		if (hit && filter->stops)
			return false;
		confined |= !filter->stops;
		inside |= hit;
	}
	return inside || !confined;
}

struct pp_pt_params pp_pt_params_of(const struct pp_trace_host *host, pp_id event)
{
	const struct pp_defs *defs = host->defs;
	const struct pp_bytes words = pp_blob(defs, pp_event(defs, event).params);
	const struct pp_bytes attr = pp_blob(defs, pp_event(defs, event).attr);
	const uint64_t config = word(attr, ATTR_CONFIG), mtc_bits = word(words, MTC_FREQUENCY_BITS);
	const bool timed = word(words, HAS_TIME_ZERO) && (uint32_t)word(words, TIME_MULT);
	const uint64_t began = host->sideband->first_time;
	struct pp_pt_params params = {
		.bare = !words.size,
		.time_shift = word(words, TIME_SHIFT) & 63,
		.time_mult = timed ? (uint32_t)word(words, TIME_MULT) : 0,
		.time_zero = timed ? word(words, TIME_ZERO) : 0,
		.tsc_numerator = word(words, TSC_NUMERATOR),
		.tsc_denominator = word(words, TSC_DENOMINATOR),
		.nominal_ratio = word(words, NOMINAL_RATIO) & 0xff,
		.mtc_shift =
			mtc_bits ? (uint8_t)((config & mtc_bits) >> __builtin_ctzll(mtc_bits)) & 15u
				 : 0,
		.no_return_compression = config & word(words, NORETCOMP_BIT),
		.no_branches = config >> CONFIG_NO_TNT & 1 || (config >> CONFIG_PASS_THROUGH & 1 &&
							       !(config >> CONFIG_BRANCH & 1)),
		.user_only = word(attr, ATTR_FLAGS) & EXCLUDE_KERNEL,
		.timeless = !timed || !(config & word(words, TSC_BIT)),
		.snapshots = word(words, SNAPSHOT_MODE),
		.event_trace = config >> CONFIG_EVENT_TRACE & 1,
		.counted_time = pp_starts_with(pp_event_name(defs, event), "soft_pt"),
	};

	if (timed && began > SECOND_NS)
		params.earliest_tsc = pp_pt_tsc_at(&params, began - SECOND_NS);
	/* Old recordings lack it. The bus runs at 100 MHz. */
	if (timed && !params.nominal_ratio)
		params.nominal_ratio = (pp_pt_ticks_in(&params, 100) + 5) / 10 & 0xff;
	read_filters(&params, words);
	return params;
}

uint64_t pp_pt_ticks_in(const struct pp_pt_params *params, uint64_t nanoseconds)
{
	if (!params->time_mult ||
	    nanoseconds / params->time_mult > UINT64_MAX >> 1 >> params->time_shift)
		return UINT64_MAX;
	return (nanoseconds / params->time_mult << params->time_shift) +
	       (nanoseconds % params->time_mult << params->time_shift) / params->time_mult;
}

uint64_t pp_pt_tsc_at(const struct pp_pt_params *params, uint64_t time)
{
	if (!time)
		return 0;
	if (time > INT64_MAX || !params->time_mult)
		return UINT64_MAX;
	if ((int64_t)(time - params->time_zero) <= 0)
		return 0;

	const uint64_t tsc = pp_pt_ticks_in(params, time - params->time_zero);

	return tsc + (tsc != UINT64_MAX && pp_pt_time(params, tsc) < time);
}
