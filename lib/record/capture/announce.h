/* Makes up the records that the kernel would have sent, had the recording begun earlier. */
#pragma once

#include "format/replay/replay.h"

struct pp_announcer {
	struct pp_replay *replay;
	const struct pp_perf_event *event; /* the first of the recording */
	struct pp_error *error;
	uint64_t time; /* 0 is before all others */
};

/* Pushes a record: its body, then `text`. */
PP_CHECKED int pp_announce(const struct pp_announcer *announcer, struct perf_event_header header,
			   const void *body, size_t size, const char *text);
