/* Records as text, one a line; a path gives a line for each instruction. */
#pragma once

#include "fields/selection.h"
#include "io/sink.h"
#include "stream/item.h"

/* All zero, apart from `selection`, to begin with. */
struct pp_text_encoder {
	const struct pp_selection *selection; /* NULL for the default layout */

	/* A line is a list of parts: text that is fixed for the row, and fields of the location. */
	struct pp_buf fixed, scratch;
	PP_VEC(struct pp_text_part) parts;
	PP_VEC(const struct pp_column *) columns;
	struct pp_pool texts;
	PP_VEC(uint32_t) cached; /* by location and part: the text, in `texts` */
};

void pp_text_encoder_free(struct pp_text_encoder *encoder);
void pp_text_encode(struct pp_text_encoder *encoder, struct pp_sink *sink,
		    const struct pp_defs *defs, const struct pp_item *item);
