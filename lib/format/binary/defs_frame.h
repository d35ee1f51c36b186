/* The payload of a definitions frame. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "format/binary/numbering.h"

/* Appends definitions of one kind from id `first` on, about a megabyte at most. Returns the next
 * id. */
pp_id pp_defs_frame_encode(struct pp_buf *out, const struct pp_defs *defs, enum pp_kind kind,
			   pp_id first);

/* Fails rather than let numbering->memory grow much beyond `memory_max`. */
PP_CHECKED int pp_defs_frame_decode(struct pp_cursor *in, struct pp_defs *defs,
				    struct pp_numbering *numbering, uint64_t memory_max,
				    struct pp_error *error);
