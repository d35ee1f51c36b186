#include "format/replay/events.h"

void pp_perf_events_free(struct pp_perf_events *events)
{
	for (size_t i = 0; i < events->list.count; i++) {
		struct pp_perf_event *event = events->list.items[i];

		pp_buf_free(&event->attr_bytes);
		pp_buf_free(&event->trace_params);
		pp_tracepoint_destroy(event->tracepoint);
		free(event->name);
		free(event->format);
		free(event);
	}
	PP_VEC_FREE(&events->list);
	pp_map_free(&events->by_id);
}

struct pp_perf_event *pp_perf_events_add(struct pp_perf_events *events, struct pp_bytes attr)
{
	struct pp_perf_event *event = pp_alloc(1, sizeof(*event));

	pp_attr_normalise(&event->attr_bytes, attr, events->big_endian);
	event->attr = pp_attr_parse(pp_buf_view(&event->attr_bytes));
	event->index = (uint32_t)events->list.count;
	event->flags = pp_attr_is_clock(&event->attr) ? PP_EVENT_NANOSECONDS : 0;
	PP_VEC_PUSH(&events->list, event);
	return event;
}

void pp_perf_events_add_id(struct pp_perf_events *events, const struct pp_perf_event *event,
			   uint64_t id)
{
	*pp_map_at(&events->by_id, id, 0) = event->index + 1;
}

void pp_perf_event_set_name(struct pp_perf_event *event, struct pp_bytes name)
{
	if (!name.size)
		return;
	free(event->name);
	event->name = pp_strndup((const char *)name.data, name.size);
	event->id = 0;
}

void pp_perf_event_set_format(struct pp_perf_event *event, struct pp_bytes format)
{
	free(event->format);
	pp_tracepoint_destroy(event->tracepoint);
	event->format = pp_strndup((const char *)format.data, format.size);
	event->tracepoint = pp_tracepoint_create(pp_bytes_of(event->format));
	event->id = 0;
}

static pp_id define_name(const struct pp_perf_event *event, struct pp_defs *defs)
{
	struct pp_buf name = { 0 };

	if (event->name)
		return pp_add_string(defs, event->name);
	pp_attr_name(&name, &event->attr);

	const pp_id id = pp_add_blob(defs, pp_buf_view(&name));

	pp_buf_free(&name);
	return id;
}

pp_id pp_perf_event_define(struct pp_perf_event *event, struct pp_defs *defs)
{
	struct pp_event def = { .flags = event->flags, .order = event->index + 1 };

	if (event->id)
		return event->id;
	def.name = define_name(event, defs);
	def.attr = pp_add_blob(defs, pp_buf_view(&event->attr_bytes));
	def.leader = event->leader ? define_name(event->leader, defs) : 0;
	def.format = pp_add_string(defs, event->format);
	def.trace = pp_add_string(defs, event->trace);
	def.params = pp_add_blob(defs, pp_buf_view(&event->trace_params));
	return event->id = pp_add_event(defs, def);
}
