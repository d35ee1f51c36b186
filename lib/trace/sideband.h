/* What a decoder needs to know of the history's changes, beyond the state that they leave. */
#pragma once

#include "base/map.h"
#include "stream/history/history.h"
#include "stream/history/timeline.h"

/* Which trace buffer: that of a CPU, or else of a thread. */
static inline uint64_t pp_trace_source(uint32_t cpu, int32_t tid)
{
	return cpu != PP_NO_CPU ? cpu : UINT64_C(1) << 32 | (uint32_t)tid;
}

struct pp_trace_loss {
	uint32_t cpu;
	int32_t tid;
	uint64_t offset;
};

/* One byte of a text poke. */
struct pp_poked_byte {
	uint32_t poke;    /* which, from 0 */
	uint32_t earlier; /* 1 + the index of the one before it at this address */
	uint8_t before, after;
};

/* It holds no ids. All zero is empty. */
struct pp_sideband {
	struct pp_timeline changes;          /* of mappings, names and kernel text */
	PP_VEC(struct pp_timeline) switches; /* by CPU; 1 + the tid that goes out; 0 for "in" */
	/* When a process got new memory: its pid and, above that, the tid that forked it; 0 for
	 * exec. */
	struct pp_timeline births;
	struct pp_map ended; /* pid -> whether its latest process has */
	struct pp_timeline pokes;
	struct pp_map poked; /* address -> 1 + the index of its last change in `poked_bytes` */
	PP_VEC(struct pp_poked_byte) poked_bytes;
	PP_VEC(uint64_t) edges; /* sorted: where a mapping has cut into one of code */
	PP_VEC(struct pp_trace_loss) losses;
	struct pp_map counters; /* source, hardware counter -> 1 + index in `counter_events` */
	PP_VEC(struct pp_timeline) counter_events; /* the value is an event's `order` */
	bool any_switch;                           /* other than the start of a trace */
	uint64_t first_time;                       /* of any change that has one */
	struct pp_map sources; /* each pp_trace_source() that may have been traced */
};

void pp_sideband_free(struct pp_sideband *sideband);

/* Call it before the change is applied to `history`. */
void pp_sideband_note(struct pp_sideband *sideband, struct pp_history *history,
		      const struct pp_defs *defs, const struct pp_change *change);

/* Drops what no question about `time` or later needs. */
void pp_sideband_forget(struct pp_sideband *sideband, uint64_t time);

/* The first such time after `time`, or UINT64_MAX. */
uint64_t pp_sideband_next_change(const struct pp_sideband *sideband, uint64_t time);
uint64_t pp_sideband_next_switch(const struct pp_sideband *sideband, uint32_t cpu, uint64_t time);

/* When one thread's going out and the next one's coming in were logged. */
struct pp_switch {
	uint64_t out, in;
};

/* The switch that is under way at `time`, or else the next. Without one, both are UINT64_MAX. */
struct pp_switch pp_sideband_switch(const struct pp_sideband *sideband, uint32_t cpu,
				    uint64_t time);

/* The `order` of the event that had a hardware counter, or 0. */
uint32_t pp_sideband_counter_event(const struct pp_sideband *sideband, uint64_t source,
				   uint32_t counter, uint64_t time);

static inline bool pp_sideband_has_ended(const struct pp_sideband *sideband, int32_t pid)
{
	return pp_map_get(&sideband->ended, (uint32_t)pid, 0);
}

/* How many edges lie at or below the address. */
size_t pp_sideband_edge_rank(const struct pp_sideband *sideband, uint64_t address);

/* Whether the two addresses may, at some time, belong to different mappings through an overlay. */
bool pp_sideband_crosses_edge(const struct pp_sideband *sideband, uint64_t from, uint64_t to);

/* Makes kernel bytes what they were after the first `pokes` text pokes. */
void pp_sideband_patch(const struct pp_sideband *sideband, size_t pokes, uint64_t address,
		       uint8_t *bytes, size_t size);
