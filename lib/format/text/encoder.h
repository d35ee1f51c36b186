/* Records as text, one a line; a path gives a line for each instruction. */
#pragma once

#include "base/io/sink.h"
#include "stream/fields/selection.h"
#include "stream/item.h"

/* All zero, apart from `selection`, to begin with. */
struct pp_text_encoder {
	const struct pp_selection *selection; /* NULL for the default layout */

	PP_VEC(struct pp_text_cell) cells; /* a line of the batch at hand */
	struct pp_pool cache_names;
	PP_VEC(struct pp_text_cache *) caches; /* by id in cache_names */
	struct pp_buf texts;                   /* what the caches hold */
	struct pp_buf row, scratch;
};

void pp_text_encoder_free(struct pp_text_encoder *encoder);
void pp_text_encode(struct pp_text_encoder *encoder, struct pp_sink *sink,
		    const struct pp_defs *defs, const struct pp_item *item);
