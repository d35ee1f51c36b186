/* The types of trace that pt-decode knows. */
#pragma once

#include "trace/decoder.h"

struct decoder_type {
	const char *type; /* as in an event's `trace` */
	struct pp_trace_decoder *(*create)(const struct pp_trace_host *host);
};

/* What --raw calls them, in the order of the table. */
#define RAW_NAMES "pt|bts|spe|ptt"

enum {
	DECODER_TYPE_COUNT = 4
};

extern const struct decoder_type decoder_types[DECODER_TYPE_COUNT];
