/* Passes a stream through, with its trace bytes replaced by the records that they decode to. */
#pragma once

#include "cli/filter.h"
#include "trace/decoder.h"

/* Bytes of definitions. A reset makes the PT decoder walk all code anew, so there it is rare. */
enum {
	RESET_AFTER = 8 << 20,
	RESET_AFTER_WITH_PT = 512 << 20
};

struct settings {
	struct pp_trace_options trace;
	struct pp_search_options search;
	struct pp_strings elves;
	uint64_t skip;
};

void decode_all(struct pp_filter *filter, const struct settings *settings);
