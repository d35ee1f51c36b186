/* What each input format gives the reader: one stream, as items. */
#pragma once

#include "base/io/source.h"
#include "stream/item.h"

/* Owned by the reader, and alive for as long as the decoder. */
struct pp_decode_context {
	struct pp_source *source;
	struct pp_defs *defs;
	const struct pp_read_options *options;
	struct pp_importer *carry; /* for reset items */
	struct pp_meta meta;       /* for the header item */
	/* The first damage found. The reader fails the end item with it. */
	struct pp_error damage;
	uint64_t damage_count;
	/* Of JSON text, where they go on from one stream to the next. */
	uint64_t lines_read;
	bool in_array;
};

struct pp_decoder {
	/*
	 * Fills in the next item, which arrives zeroed. The last is an end. The reader makes up for
	 * a missing header, and drops the definitions after a reset or an end.
	 */
	void (*next)(struct pp_decoder *decoder, struct pp_item *item);
	void (*destroy)(struct pp_decoder *decoder);
	/* Optional: carries its own ids over a reset that the reader makes. */
	void (*carry)(struct pp_decoder *decoder, struct pp_importer *carry);
};

/* Records a problem with the input, such as "offset 0x40: ...". Decoding may go on. */
#define pp_report_damage(context, ...)                                                             \
	((context)->damage_count++ ? (void)0 : pp_error_set(&(context)->damage, __VA_ARGS__))

/* The end of a message about something that is well-formed, and unknown. */
#define PP_NEEDS_NEWER "so the stream needs a newer perfpipe; upgrade this one"
