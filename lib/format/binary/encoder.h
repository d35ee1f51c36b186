/* Turns items into the binary encoding. */
#pragma once

#include "format/binary/rows_frame.h"
#include "stream/item.h"

/* All zero to begin with. */
struct pp_binary_encoder {
	pp_id sent[PP_KIND_END]; /* the highest id of each kind that has been written */
	bool more_stacks;        /* have been announced */
	struct pp_rows_scratch scratch;
};

void pp_binary_encoder_free(struct pp_binary_encoder *encoder);

/* Appends the item, after any definitions that are new. */
void pp_binary_encode(struct pp_binary_encoder *encoder, struct pp_buf *out,
		      const struct pp_defs *defs, const struct pp_item *item);
