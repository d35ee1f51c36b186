/* The event soft_pt: what the user writes, and how the stream describes it. */
#pragma once

#include "base/error.h"
#include "stream/defs.h"

struct pp_soft_event {
	const char *name;              /* as written; borrowed */
	unsigned int noretcomp, model; /* 0 or 1 */
	unsigned int psb_period;       /* a PSB every 2^(11 + psb_period) bytes */
	const char *filters;  /* address filters, as the kernel takes them, or ""; borrowed */
	size_t snapshot_size; /* if not 0, only this much is kept, until a snapshot is taken */
};

/* The TSC counts instructions from here, and a tick is a nanosecond. */
#define PP_SOFT_FIRST_TICK UINT64_C(1000000000)

/* The header's time_conv. */
#define PP_SOFT_TIME_CONV "0 1 0 0 0 1 0"

/* Whether the text is meant as soft_pt, validly or not. */
bool pp_soft_event_matches(const char *text);

PP_CHECKED int pp_soft_event_parse(struct pp_soft_event *event, const char *text,
				   struct pp_error *error);

/* Defines the event, as a recording of intel_pt would. */
pp_id pp_soft_event_define(const struct pp_soft_event *event, struct pp_defs *defs);
