/* The events that have one name on every machine: hardware, software, cache and raw. */
#pragma once

#include "record/events/names.h"

struct pp_generic_event {
	uint32_t type;
	uint64_t config;
};

PP_CHECKED bool pp_generic_find(const char *name, struct pp_generic_event *event);

/* The usual name of each. */
struct pp_names pp_generic_list(void);
