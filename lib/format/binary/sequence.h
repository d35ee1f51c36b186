/* A sequence of integers, whose length both sides know, in the encoding that suits it. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"
#include "stream/compact.h"

/* The numbers are part of the format. */
enum pp_encoding {
	PP_ENCODING_CONSTANT = 0,
	PP_ENCODING_PLAIN = 1,
	PP_ENCODING_RUNS = 2,
	PP_ENCODING_DELTA = 3,
	PP_ENCODING_VARINT = 4,
	PP_ENCODING_DICTIONARY = 5,
};

/* Nothing is written for, or read for, a sequence of no values. */
void pp_sequence_encode(struct pp_buf *out, const uint64_t *values, size_t count);

/* False, with nothing written, if the values would do better expanded. */
PP_CHECKED bool pp_sequence_encode_compact(struct pp_buf *out, const struct pp_compact *compact,
					   size_t count);

/* Whether the next sequence is one value repeated. If so, it may be decoded with a count of 1. */
static inline bool pp_sequence_is_constant(const struct pp_cursor *in)
{
	return pp_cursor_left(in) && *in->at == PP_ENCODING_CONSTANT;
}

/* A malformed sequence fails the cursor, and leaves `values` with no meaning. */
void pp_sequence_decode(struct pp_cursor *in, uint64_t *values, size_t count);

/* Whether every value is below `limit`, which is below 2^63. */
bool pp_sequence_is_below(const uint64_t *values, size_t count, uint64_t limit);

/* Whether the next sequence has an encoding beyond those that are known. */
static inline bool pp_sequence_is_newer(const struct pp_cursor *in)
{
	return pp_cursor_left(in) && *in->at > PP_ENCODING_DICTIONARY;
}
