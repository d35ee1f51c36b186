/* The events of a recording, and the ids by which the kernel's records refer to them. */
#pragma once

#include "base/map.h"
#include "format/replay/tracepoint.h"
#include "stream/attr.h"

/* After changing a member, set `id` to 0. The strings are owned, and may be NULL. */
struct pp_perf_event {
	struct pp_attr attr;
	struct pp_buf attr_bytes; /* little-endian */
	uint32_t index;
	char *name;
	struct pp_perf_event *leader;
	char *format;
	struct pp_tracepoint *tracepoint;
	const char *trace; /* a static string */
	struct pp_buf trace_params;
	uint32_t flags;                 /* enum pp_event_flag */
	bool hidden;                    /* makes no rows of its own, so it needs no definition */
	struct pp_perf_event *shown_as; /* if set, the event that gets its rows */
	pp_id id;                       /* its definition, once there is one */
};

/* All zero is empty. */
struct pp_perf_events {
	PP_VEC(struct pp_perf_event *) list;
	struct pp_map by_id; /* -> index + 1 */
	bool big_endian;     /* of the attrs and the records */
};

void pp_perf_events_free(struct pp_perf_events *events);
struct pp_perf_event *pp_perf_events_add(struct pp_perf_events *events, struct pp_bytes attr);
void pp_perf_events_add_id(struct pp_perf_events *events, const struct pp_perf_event *event,
			   uint64_t id);

static inline struct pp_perf_event *pp_perf_events_find(const struct pp_perf_events *events,
							uint64_t id)
{
	const uint64_t place = pp_map_get(&events->by_id, id, 0);

	return place ? events->list.items[place - 1] : NULL;
}

void pp_perf_event_set_name(struct pp_perf_event *event, struct pp_bytes name);
void pp_perf_event_set_format(struct pp_perf_event *event, struct pp_bytes format);

/* The id of the event's definition, which is made if need be. */
pp_id pp_perf_event_define(struct pp_perf_event *event, struct pp_defs *defs);
