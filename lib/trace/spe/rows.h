/* Turns a block of SPE records into a batch, column by column. */
#pragma once

#include "trace/entries.h"
#include "trace/spe/block.h"
#include "trace/spe/source.h"

/* What perf's views make of each record of a block. */
struct pp_spe_labels {
	pp_id events[PP_SPE_BLOCK];
	uint64_t periods[PP_SPE_BLOCK]; /* 0 or 1 for the default */
};

/* Set the first five members, and leave the rest zero. Start afresh when the definitions are
 * dropped. */
struct pp_spe_rows {
	struct pp_entry_decoder *entries;
	bool knows_clock; /* times are perf's, not ticks */
	pp_id event;      /* of records without labels */
	const struct pp_entry_source *source;
	enum pp_spe_design design;

	/* Of the block at hand: */
	const struct pp_spe_block *block;
	uint32_t in_any, in_all; /* parts */
	struct pp_place places[PP_SPE_BLOCK];
	uint32_t keys[PP_SPE_BLOCK]; /* pp_spe_access_key() */
	size_t place_mask;           /* 0 if places[0] serves every record, else all ones */

	uint16_t every_row[PP_SPE_BLOCK]; /* 0, 1, 2 ... */
	pp_id operation_names[PP_SPE_BRANCH + 1][256];
	struct pp_spe_known_source {
		uint64_t key, data_source;
	} sources[1024];
	uint64_t unattributed;
	bool any_ticks;
};

/* Every record must have a PC. `labels` may be NULL. */
void pp_spe_rows_send(struct pp_spe_rows *rows, const struct pp_spe_block *block,
		      const struct pp_spe_labels *labels);

/* Notes whatever was in doubt. */
void pp_spe_rows_finish(struct pp_spe_rows *rows);
