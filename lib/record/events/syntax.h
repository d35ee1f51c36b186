/* perf's syntax for events. */
#pragma once

#include "base/error.h"
#include "record/events/request.h"

enum {
	PP_EVENTS_UNAVAILABLE =
		-1, /* the text may be right, but not on this machine or for this user */
	PP_EVENTS_MISTYPED = -2,
};

/* Adds a request for each event of a list. Returns 0, or one of the above. */
PP_CHECKED int pp_parse_events(struct pp_requests *requests, const char *text,
			       struct pp_error *error);
