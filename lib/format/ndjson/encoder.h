/* Turns items into NDJSON. */
#pragma once

#include "base/io/sink.h"
#include "base/map.h"
#include "stream/item.h"

/* All zero to begin with. */
struct pp_json_encoder {
	struct pp_pool texts;
	PP_VEC(uint32_t) location_texts; /* by location: its keys, in `texts` */
	struct pp_map declared_events;   /* name -> the event last declared under it */
	struct pp_map declared_columns;  /* name in `texts` -> the type last declared */
	struct pp_buf row, scratch;
};

void pp_json_encoder_free(struct pp_json_encoder *encoder);
void pp_json_encode(struct pp_json_encoder *encoder, struct pp_sink *sink,
		    const struct pp_defs *defs, const struct pp_item *item);

/* A header, a note, a watermark, a reset or an end. */
void pp_json_encode_line(struct pp_buf *out, const struct pp_item *item);
