#include "trace/sideband.h"

#include "base/search.h"

#include <sys/mman.h>

enum {
	CPUS_MAX = 1 << 16
};

void pp_sideband_free(struct pp_sideband *sideband)
{
	for (size_t i = 0; i < sideband->switches.count; i++)
		PP_VEC_FREE(&sideband->switches.items[i].moments);
	for (size_t i = 0; i < sideband->counter_events.count; i++)
		PP_VEC_FREE(&sideband->counter_events.items[i].moments);
	PP_VEC_FREE(&sideband->counter_events);
	pp_map_free(&sideband->counters);
	PP_VEC_FREE(&sideband->switches);
	PP_VEC_FREE(&sideband->changes.moments);
	PP_VEC_FREE(&sideband->births.moments);
	PP_VEC_FREE(&sideband->pokes.moments);
	PP_VEC_FREE(&sideband->poked_bytes);
	PP_VEC_FREE(&sideband->edges);
	PP_VEC_FREE(&sideband->losses);
	pp_map_free(&sideband->poked);
	pp_map_free(&sideband->ended);
	pp_map_free(&sideband->sources);
}

size_t pp_sideband_edge_rank(const struct pp_sideband *sideband, uint64_t address)
{
	return pp_rank(sideband->edges.items, sideband->edges.count, sizeof(address), 0, address);
}

bool pp_sideband_crosses_edge(const struct pp_sideband *sideband, uint64_t from, uint64_t to)
{
	return pp_sideband_edge_rank(sideband, from) != pp_sideband_edge_rank(sideband, to);
}

static void note_edge(struct pp_sideband *sideband, struct pp_mapping covered, uint64_t edge)
{
	const size_t rank = pp_sideband_edge_rank(sideband, edge);

	if (!(covered.prot & PROT_EXEC) || edge <= covered.start ||
	    (rank && sideband->edges.items[rank - 1] == edge))
		return;

	uint64_t *edges = PP_VEC_RESERVE(&sideband->edges, sideband->edges.count + 1);

	memmove(edges + rank + 1, edges + rank, (sideband->edges.count++ - rank) * sizeof(*edges));
	edges[rank] = edge;
}

static void note_mapping(struct pp_sideband *sideband, struct pp_history *history,
			 const struct pp_defs *defs, struct pp_mapping mapping)
{
	const uint64_t ends[] = { mapping.start, mapping.end };

	for (size_t i = 0; i < PP_COUNT(ends); i++)
		note_edge(
			sideband,
			pp_mapping(defs, pp_history_mapping(history, mapping.pid, ends[i], PP_NOW)),
			ends[i]);
}

static void note_poke(struct pp_sideband *sideband, uint64_t address,
		      const struct pp_change *change)
{
	const struct pp_bytes before = change->old_bytes, after = change->new_bytes;

	for (size_t i = 0; i < PP_MAX(before.size, after.size); i++) {
		uint64_t *last = pp_map_at(&sideband->poked, address + i, 0);

		PP_VEC_PUSH(&sideband->poked_bytes,
			    (struct pp_poked_byte){ (uint32_t)sideband->pokes.moments.count,
						    (uint32_t)*last,
						    i < before.size ? before.data[i] : 0,
						    i < after.size ? after.data[i] : 0 });
		*last = sideband->poked_bytes.count;
	}
	pp_timeline_set(&sideband->pokes, change->time, 0, true);
}

void pp_sideband_patch(const struct pp_sideband *sideband, size_t pokes, uint64_t address,
		       uint8_t *bytes, size_t size)
{
	for (size_t i = 0; sideband->poked_bytes.count && i < size; i++) {
		for (uint64_t at = pp_map_get(&sideband->poked, address + i, 0); at;) {
			const struct pp_poked_byte byte = sideband->poked_bytes.items[at - 1];

			bytes[i] = byte.poke < pokes ? byte.after : byte.before;
			at = byte.poke < pokes ? 0 : byte.earlier;
		}
	}
}

static void note_switch(struct pp_sideband *sideband, const struct pp_change *change, int32_t tid)
{
	if (change->type == PP_CHANGE_TRACE_START)
		pp_map_at(&sideband->sources, pp_trace_source(PP_NO_CPU, tid), 0);
	else
		sideband->any_switch = true;
	if (change->cpu >= CPUS_MAX)
		return;
	pp_map_at(&sideband->sources, change->cpu, 0);

	struct pp_timeline *switches =
		&PP_VEC_EXTEND(&sideband->switches, (size_t)change->cpu + 1)[change->cpu];
	const bool out = change->type == PP_CHANGE_SWITCH_OUT || change->type == PP_CHANGE_PREEMPT;
	const uint64_t value = out ? UINT64_C(1) + (uint32_t)tid : 0;

	/* Each event that asks for switches logs its own. */
	if (!out || pp_timeline_at(switches, PP_NOW) != value)
		pp_timeline_set(switches, change->time, value, true);
}

static void note_counter(struct pp_sideband *sideband, uint64_t source,
			 const struct pp_change *change, uint32_t order)
{
	uint64_t *place = pp_map_at(&sideband->counters, source, change->offset);

	if (!*place)
		*place = sideband->counters.entries.count;

	struct pp_timeline *events = &PP_VEC_EXTEND(&sideband->counter_events, *place)[*place - 1];

	if (pp_timeline_at(events, PP_NOW) != order)
		pp_timeline_set(events, change->time, order, true);
}

uint32_t pp_sideband_counter_event(const struct pp_sideband *sideband, uint64_t source,
				   uint32_t counter, uint64_t time)
{
	const uint64_t place = pp_map_get(&sideband->counters, source, counter);

	return place ? (uint32_t)pp_timeline_at(&sideband->counter_events.items[place - 1], time)
		     : 0;
}

void pp_sideband_note(struct pp_sideband *sideband, struct pp_history *history,
		      const struct pp_defs *defs, const struct pp_change *change)
{
	const struct pp_thread thread = pp_thread(defs, change->thread);

	if (!sideband->first_time)
		sideband->first_time = change->time;
	switch (change->type) {
	case PP_CHANGE_SWITCH_IN:
	case PP_CHANGE_SWITCH_OUT:
	case PP_CHANGE_PREEMPT:
	case PP_CHANGE_TRACE_START:
		note_switch(sideband, change, thread.tid);
		return;
	case PP_CHANGE_TRACE_LOST:
		PP_VEC_PUSH(&sideband->losses,
			    (struct pp_trace_loss){ change->cpu, thread.tid, change->offset });
		return;
	case PP_CHANGE_TRACE_COUNTER: /* of a buffer that may be the CPU's or the thread's */
		note_counter(sideband, pp_trace_source(change->cpu, thread.tid), change,
			     pp_event(defs, change->event).order);
		note_counter(sideband, pp_trace_source(PP_NO_CPU, thread.tid), change,
			     pp_event(defs, change->event).order);
		return;
	case PP_CHANGE_MAP:
	case PP_CHANGE_UNMAP:
		note_mapping(sideband, history, defs, pp_mapping(defs, change->mapping));
		break;
	case PP_CHANGE_TEXT_POKE:
		note_poke(sideband, pp_location(defs, change->address).address, change);
		break;
	case PP_CHANGE_FORK:
	case PP_CHANGE_EXIT:
		if (thread.pid == thread.tid)
			*pp_map_at(&sideband->ended, (uint32_t)thread.pid, 0) =
				change->type == PP_CHANGE_EXIT;
		if (thread.pid == thread.tid && change->type == PP_CHANGE_FORK)
			pp_timeline_set(&sideband->births, change->time,
					(uint64_t)(uint32_t)pp_thread(defs, change->other).tid
							<< 32 |
						(uint32_t)thread.pid,
					true);
		break;
	case PP_CHANGE_EXEC:
		pp_timeline_set(&sideband->births, change->time, (uint32_t)thread.pid, true);
		break;
	default:
		break;
	}
	pp_timeline_set(&sideband->changes, change->time, 0, true);
}

void pp_sideband_forget(struct pp_sideband *sideband, uint64_t time)
{
	pp_timeline_forget(&sideband->changes, time);
	for (size_t i = 0; i < sideband->switches.count; i++)
		pp_timeline_forget(&sideband->switches.items[i], time);
}

static uint64_t next_moment(const struct pp_timeline *timeline, uint64_t time)
{
	const size_t rank = pp_timeline_rank(timeline, time);

	return rank < timeline->moments.count ? timeline->moments.items[rank].since : UINT64_MAX;
}

uint64_t pp_sideband_next_change(const struct pp_sideband *sideband, uint64_t time)
{
	return next_moment(&sideband->changes, time);
}

uint64_t pp_sideband_next_switch(const struct pp_sideband *sideband, uint32_t cpu, uint64_t time)
{
	return cpu < sideband->switches.count ? next_moment(&sideband->switches.items[cpu], time)
					      : UINT64_MAX;
}

struct pp_switch pp_sideband_switch(const struct pp_sideband *sideband, uint32_t cpu, uint64_t time)
{
	static const struct pp_timeline none;
	const struct pp_timeline *switches =
		cpu < sideband->switches.count ? &sideband->switches.items[cpu] : &none;
	const struct pp_moment *moments = switches->moments.items;
	size_t at = PP_MAX(pp_timeline_rank(switches, time), 1) - 1;

	while (at < switches->moments.count && !moments[at].value)
		at++;
	if (at + 1 >= switches->moments.count || moments[at + 1].value)
		return (struct pp_switch){ UINT64_MAX, UINT64_MAX };
	return (struct pp_switch){ moments[at].since, moments[at + 1].since };
}
