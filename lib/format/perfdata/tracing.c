#include "format/perfdata/tracing.h"

#include <inttypes.h>
#include <stdio.h>

static void name_event(struct pp_perf_event *event, const char *system)
{
	const char *name = event->format + strcspn(event->format, " ");

	name += strspn(name, " ");

	char *full = pp_format("%s:%.*s", system, (int)strcspn(name, "\n"), name);

	pp_perf_event_set_name(event, pp_bytes_of(full));
	free(full);
}

/* A format file begins "name: sched_switch\nID: 316\n". */
static void offer_format(struct pp_perf_events *events, const char *system, struct pp_bytes format)
{
	const uint8_t *line = memmem(format.data, format.size, "\nID: ", 5);
	uint64_t id = 0;

	if (!line)
		return;
	for (line += 5; line < format.data + format.size && *line >= '0' && *line <= '9'; line++)
		id = id * 10 + (uint64_t)(*line - '0');
	for (size_t i = 0; i < events->list.count; i++) {
		struct pp_perf_event *event = events->list.items[i];

		if (event->attr.type != PERF_TYPE_TRACEPOINT || event->attr.config != id ||
		    event->format)
			continue;
		pp_perf_event_set_format(event, format);
		if (!event->name)
			name_event(event, system);
	}
}

static void take_formats(struct pp_perf_events *events, struct pp_cursor *in, const char *system)
{
	for (uint32_t count = pp_cursor_u32(in); count && !in->overrun; count--)
		offer_format(events, system, pp_cursor_bytes(in, pp_cursor_u64(in)));
}

bool pp_perf_read_tracing_data(struct pp_perf_events *events, struct pp_cursor in)
{
	static const char magic[] = "\x17\x08\x44tracing";

	if (!pp_bytes_equal(pp_cursor_bytes(&in, strlen(magic)), pp_bytes_of(magic)))
		return false;
	pp_cursor_c_string(&in); /* version */
	in.big_endian = pp_cursor_u8(&in);
	pp_cursor_bytes(&in, 5);         /* the sizes of a long and of a page */
	for (size_t i = 0; i < 2; i++) { /* header_page and header_event */
		pp_cursor_c_string(&in);
		pp_cursor_bytes(&in, pp_cursor_u64(&in));
	}
	take_formats(events, &in, "ftrace");
	for (uint32_t count = pp_cursor_u32(&in); count && !in.overrun; count--)
		take_formats(events, &in, pp_cursor_c_string(&in));
	return !in.overrun;
}
