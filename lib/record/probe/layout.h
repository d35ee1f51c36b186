/* The raw data of a probe's samples: a word with a bit for each absent value, then the values. */
#pragma once

#include "record/probe/value.h"

enum {
	PP_PROBE_VALUES = 24,
	PP_PROBE_RAW_MAX = 512 - 8 * PP_FETCH_DEPTH, /* a BPF program builds it on its stack */
};

struct pp_layout {
	PP_VEC(struct pp_argument) values;
	uint16_t offsets[PP_PROBE_VALUES + 1]; /* of each value, and of the end */
};

static inline bool pp_argument_is_string(const struct pp_argument *value)
{
	return value->format >= PP_ARGUMENT_STRING;
}

/* Sets the offsets: the strings share what the numbers leave. */
void pp_layout_arrange(struct pp_layout *layout);

/* Describes it as a tracepoint's format file would. The caller frees the text. */
char *pp_layout_format(const struct pp_layout *layout);
