/* Turns SPE records into rows: a block at a time and column by column, for the sake of the cache.
 */
#pragma once

#include "spe/source.h"
#include "trace/entries.h"

enum {
	PP_SPE_BLOCK = 128
};

extern const struct pp_column_spec pp_spe_columns[];

struct pp_spe_operation {
	struct pp_spe_record record;
	pp_id event;
	uint64_t period; /* 0 or 1 for the default */
	uint64_t time;
	struct pp_place place; /* found when the block is flushed */
};

/* Set the first four members; start afresh when the definitions are dropped. */
struct pp_spe_rows {
	struct pp_entry_decoder *entries;
	bool knows_clock; /* times are perf's, not ticks */
	const struct pp_entry_source *source;
	enum pp_spe_design design;

	struct pp_spe_operation block[PP_SPE_BLOCK];
	size_t count;

	size_t first;   /* the block's row in the batch */
	uint32_t parts; /* that any of its records has */
	pp_id operation_names[PP_SPE_BRANCH + 1][256];
	uint64_t unattributed;
	bool any_ticks;
};

/* Empties the block into the batch. */
void pp_spe_rows_flush(struct pp_spe_rows *rows);

/* The same, and notes whatever was in doubt. */
void pp_spe_rows_finish(struct pp_spe_rows *rows);
