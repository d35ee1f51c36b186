/*
 * The events that this CPU's vendor names, such as mem_load_retired.l3_miss. They come from
 * libpfm4, which is loaded when it is needed, since that takes longer than most runs.
 */
#pragma once

#include "base/alloc.h"
#include "base/error.h"

/* The same members of a perf_event_attr. */
struct pp_vendor_event {
	uint32_t type;
	uint64_t config, config1;
};

struct pp_vendor_events {
	PP_VEC(struct pp_vendor_event) list;
};

/* Adds one for each PMU that has the name, if any does. Fails if it is an event's, but incomplete.
 */
PP_CHECKED int pp_vendor_find(const char *name, struct pp_vendor_events *events,
			      struct pp_error *error);

typedef void pp_vendor_visitor(void *context, const char *name, const char *description,
			       uint32_t type);

/* Shows every name to `visit`. Fails if libpfm4 is absent, or does not know this CPU. */
int pp_vendor_list(pp_vendor_visitor *visit, void *context, struct pp_error *error);
