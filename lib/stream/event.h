/* Events by name. */
#pragma once

#include "stream/defs.h"

/* Events that pt-decode makes and later tools know: a gap in a trace, and one whole call. */
#define PP_EVENT_GAP "trace-error"
#define PP_EVENT_CALLS "calls"

static inline const char *pp_event_name(const struct pp_defs *defs, pp_id event)
{
	const pp_id name = pp_event(defs, event).name;

	return name ? pp_string(defs, name) : PP_UNKNOWN;
}

static inline bool pp_event_is(const struct pp_defs *defs, pp_id event, const char *name)
{
	return !strcmp(pp_event_name(defs, event), name);
}

/*
 * The rule of every --event. `list` has names between commas. "cycles" also selects "cycles:u".
 * "sched" selects all of "sched:...", but only failing an event "sched", unless `whole_groups`.
 * "cycles" selects "cpu_core/cycles/" and "cpu_atom/cycles/", failing an event "cycles".
 */
bool pp_event_matches(const struct pp_defs *defs, pp_id event, const char *list, bool whole_groups);

struct pp_event_stem {
	char text[128];
};

/*
 * A hybrid CPU has an event for each kind of core, and together they make one profile. This gives
 * its name, which may lie in `stem`: "cycles:u" for "cpu_core/cycles/u", if the recording has that
 * event for another kind of core too, and the list `chosen` selects it or is NULL. Otherwise
 * `name`.
 */
const char *pp_profile_name(const struct pp_defs *defs, const char *name, const char *chosen,
			    struct pp_event_stem *stem);
