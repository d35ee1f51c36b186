/* The payload of a rows frame. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "format/binary/numbering.h"
#include "stream/batch.h"

/* Working memory that is kept from batch to batch. All zero to begin with. */
struct pp_rows_scratch {
	PP_VEC(uint64_t) numbers;
	struct pp_buf body;
};

void pp_rows_scratch_free(struct pp_rows_scratch *scratch);

void pp_rows_frame_encode(struct pp_buf *out, const struct pp_batch *batch,
			  struct pp_rows_scratch *scratch);

/* Replaces the contents of `batch`. `unwanted` applies to the records table. */
PP_CHECKED int pp_rows_frame_decode(struct pp_cursor *in, struct pp_batch *batch,
				    const struct pp_numbering *numbering, pp_col_set unwanted,
				    struct pp_error *error);

/* Whether the frame holds records, and no id in it would change if it were decoded. */
bool pp_rows_frame_can_pass(struct pp_cursor in, const struct pp_numbering *numbering);
