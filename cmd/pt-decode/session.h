/* Passes a stream through, with its trace bytes replaced by the records that they decode to. */
#pragma once

#include "cli/filter.h"
#include "trace/decoder.h"

struct settings {
	struct pp_trace_options trace;
	struct pp_search_options search;
	struct pp_strings elves;
	uint64_t skip;
	const char *inside; /* a function, or NULL */
	uint64_t slowest;
	bool repeats;
};

void decode_all(struct pp_filter *filter, const struct settings *settings);
