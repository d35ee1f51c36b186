/* Puts a tracepoint's fields together again as the record that the kernel wrote, little-endian. */
#pragma once

#include "stream/batch.h"

struct tep_event;

/* All zero is empty. It outlives ids. */
struct pp_raw_formats {
	struct pp_pool texts;
	PP_VEC(struct tep_event *) events; /* by the id of the text */
};

void pp_raw_formats_free(struct pp_raw_formats *formats);

/* The parsed format file, or NULL if it is empty or is not one. */
struct tep_event *pp_raw_format(struct pp_raw_formats *formats, struct pp_bytes text);

/* Replaces `raw`. A field that the row lacks is zero. */
void pp_raw_rebuild(struct pp_buf *raw, const struct tep_event *format, const struct pp_defs *defs,
		    const struct pp_batch *batch, size_t row);

/* Appends the record as its format's "print fmt" shows it, not escaped. */
void pp_raw_print(struct pp_buf *out, struct tep_event *format, struct pp_buf *raw);
