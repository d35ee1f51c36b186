#include "format/perfdata/description.h"

#include "format/perfdata/tracing.h"

#include <inttypes.h>

#define KERNEL_PATH "[kernel.kallsyms]"

enum {
	BUILD_ID_MAX = 20,
	EVENT_UPDATE_NAME = 2,
	EVENTS_MAX = 1 << 16,
};

void pp_perf_description_free(struct pp_perf_description *description)
{
	pp_perf_events_free(&description->events);
	pp_pool_free(&description->strings);
	pp_map_free(&description->build_ids);
	pp_bpf_code_free(&description->bpf_code);
}

static struct pp_bytes take_string(struct pp_cursor *in)
{
	return pp_cursor_padded_text(in, pp_cursor_u32(in));
}

static void take_meta(struct pp_perf_description *description, struct pp_cursor *in,
		      const char *key, const char *prefix, uint32_t words)
{
	struct pp_buf text = { 0 };

	pp_buf_text(&text, prefix);
	for (uint32_t i = 0; i < words && !in->overrun; i++) {
		pp_buf_fill(&text, ' ', i > 0);
		pp_buf_bytes(&text, take_string(in));
	}
	if (text.size > strlen(prefix))
		pp_meta_set(description->meta, key, pp_buf_c_string(&text));
	pp_buf_free(&text);
	in->overrun = false; /* other recorders write these in their own ways, and nothing hangs on
				them */
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
	while (size && !bytes[size - 1])
		size--;
	return !size;
}

static bool take_build_id(struct pp_perf_description *description, struct pp_record record)
{
	const uint32_t cpumode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;

	pp_cursor_u32(&record.body); /* pid */

	struct pp_bytes id = pp_cursor_bytes(&record.body, BUILD_ID_MAX + 4);
	struct pp_bytes path = pp_cursor_padded_text(&record.body, pp_cursor_left(&record.body));

	if (record.body.overrun)
		return false;
	/* Old perfs padded shorter ids with zeros. Linkers make them of 8, 16 or 20 bytes. */
	if (record.misc & PP_PERF_MISC_BUILD_ID_SIZE)
		id.size = PP_MIN(id.data[BUILD_ID_MAX], BUILD_ID_MAX);
	else
		id.size = is_zero(id.data + 8, 12)   ? 8
			  : is_zero(id.data + 16, 4) ? 16
						     : BUILD_ID_MAX;
	if (cpumode == PP_CPUMODE_KERNEL && path.size && path.data[0] == '/' &&
	    !memmem(path.data, path.size, ".ko", 3))
		path = pp_bytes_of(KERNEL_PATH); /* perf found a vmlinux, and gives its path */
	if (cpumode < PP_CPUMODE_GUEST_KERNEL && !is_zero(id.data, id.size)) {
		const uint32_t key = pp_pool_intern(&description->strings, path);

		*pp_map_at(&description->build_ids, key, 0) =
			pp_pool_intern(&description->strings, id);
	}
	return true;
}

static void take_build_ids(struct pp_perf_description *description, struct pp_cursor *in)
{
	while (pp_cursor_left(in)) {
		struct pp_cursor head = *in;

		pp_cursor_bytes(&head, 6);
		if (!take_build_id(description,
				   pp_record_open(pp_cursor_bytes(in, pp_cursor_u16(&head)),
						  in->big_endian)))
			pp_cursor_fail(in);
	}
}

void pp_perf_identify(struct pp_perf_description *description, struct pp_defs *defs,
		      struct pp_module *module)
{
	const uint32_t key = pp_pool_intern(&description->strings, pp_blob(defs, module->path));
	const uint32_t id = (uint32_t)pp_map_get(&description->build_ids, key, 0);

	if (!module->build_id)
		module->build_id = pp_add_blob(defs, pp_pool_get(&description->strings, id));
}

static void take_event_names(struct pp_perf_events *events, struct pp_cursor *in)
{
	const uint32_t count = pp_cursor_u32(in), attr_size = pp_cursor_u32(in);

	for (uint32_t i = 0; i < count && !in->overrun; i++) {
		pp_cursor_bytes(in, attr_size);

		const uint32_t id_count = pp_cursor_u32(in);
		const struct pp_bytes name = take_string(in);
		struct pp_cursor ids = pp_cursor_sub(in, (uint64_t)id_count * 8);
		struct pp_perf_event *event = pp_perf_events_find(events, pp_cursor_u64(&ids));

		if (!event && count == events->list.count)
			event = events->list.items[i];
		if (event)
			pp_perf_event_set_name(event, name);
	}
}

static void take_groups(struct pp_perf_events *events, struct pp_cursor *in)
{
	for (uint32_t count = pp_cursor_u32(in); count && !in->overrun; count--) {
		take_string(in);

		const size_t leader = pp_cursor_u32(in), end = leader + pp_cursor_u32(in);

		for (size_t i = leader; i < end && i < events->list.count; i++) {
			events->list.items[i]->leader = events->list.items[leader];
			events->list.items[i]->id = 0;
		}
	}
}

bool pp_perf_describe_feature(struct pp_perf_description *description, uint64_t feature,
			      struct pp_cursor in)
{
	static const char *const keys[] = {
		[PP_FEATURE_HOSTNAME] = PP_META_HOSTNAME, [PP_FEATURE_OSRELEASE] = PP_META_KERNEL,
		[PP_FEATURE_ARCH] = PP_META_ARCH,         [PP_FEATURE_CPUDESC] = PP_META_CPU,
		[PP_FEATURE_CPUID] = PP_META_CPUID,
	};

	switch (feature) {
	case PP_FEATURE_TRACING_DATA:
		return pp_perf_read_tracing_data(&description->events, in);
	case PP_FEATURE_BUILD_ID:
		take_build_ids(description, &in);
		break;
	case PP_FEATURE_VERSION:
		take_meta(description, &in, PP_META_RECORDER, "perf ", 1);
		break;
	case PP_FEATURE_CMDLINE:
		take_meta(description, &in, PP_META_CMDLINE, "", pp_cursor_u32(&in));
		break;
	case PP_FEATURE_EVENT_DESC:
		take_event_names(&description->events, &in);
		break;
	case PP_FEATURE_GROUP_DESC:
		take_groups(&description->events, &in);
		break;
	case PP_FEATURE_BPF_PROG_INFO:
		pp_bpf_code_add_section(&description->bpf_code, in);
		break;
	case PP_FEATURE_DIR_FORMAT:
		description->in_directory = true;
		break;
	default:
		if (feature < PP_COUNT(keys) && keys[feature])
			take_meta(description, &in, keys[feature], "", 1);
	}
	return !in.overrun;
}

static bool take_attr(struct pp_perf_events *events, struct pp_cursor in)
{
	struct pp_cursor head = in;

	pp_cursor_u32(&head);

	const uint32_t size = pp_cursor_u32(&head);
	const struct pp_bytes attr = pp_cursor_bytes(&in, size ? size : PERF_ATTR_SIZE_VER0);

	if (attr.size < PERF_ATTR_SIZE_VER0 || events->list.count >= EVENTS_MAX)
		return false;

	const struct pp_perf_event *event = pp_perf_events_add(events, attr);

	while (pp_cursor_left(&in) >= 8)
		pp_perf_events_add_id(events, event, pp_cursor_u64(&in));
	return true;
}

static void take_event_update(struct pp_perf_events *events, struct pp_cursor *in)
{
	const uint64_t type = pp_cursor_u64(in);
	struct pp_perf_event *event = pp_perf_events_find(events, pp_cursor_u64(in));

	if (event && type == EVENT_UPDATE_NAME)
		pp_perf_event_set_name(event, pp_cursor_padded_text(in, pp_cursor_left(in)));
}

/* The oldest way to name events. It goes by config alone, which is unambiguous only for
 * tracepoints. */
static void take_event_type(struct pp_perf_events *events, struct pp_cursor *in)
{
	const uint64_t config = pp_cursor_u64(in);
	const struct pp_bytes name = pp_cursor_padded_text(in, pp_cursor_left(in));

	for (size_t i = 0; i < events->list.count; i++) {
		struct pp_perf_event *event = events->list.items[i];

		if (event->attr.type == PERF_TYPE_TRACEPOINT && event->attr.config == config)
			pp_perf_event_set_name(event, name);
	}
}

static uint64_t trace_pmu_type(uint32_t type, struct pp_cursor words)
{
	if (type == PP_PERF_TRACE_ARM_SPE && pp_cursor_left(&words) > 16)
		pp_cursor_bytes(&words, 16); /* version 2 begins with its version and size */
	return pp_cursor_u64(&words);
}

static void take_trace_info(struct pp_perf_description *description, struct pp_cursor *in)
{
	const struct pp_perf_events *events = &description->events;
	const uint32_t type = pp_cursor_u32(in);

	pp_cursor_u32(in);
	if (!events->list.count)
		return;

	const uint64_t pmu = trace_pmu_type(type, *in);
	struct pp_perf_event *event = events->list.items[0];

	for (size_t i = events->list.count; i-- > 0;)
		if (events->list.items[i]->attr.type == pmu && pmu >= PERF_TYPE_MAX)
			event = events->list.items[i];
	event->trace = pp_perf_trace_name(type);
	event->trace_params.size = 0;
	event->id = 0;
	while (pp_cursor_left(in) >= 8)
		pp_buf_le64(&event->trace_params, pp_cursor_u64(in));
	description->traced = event;
}

static void take_time_conv(struct pp_meta *meta, struct pp_cursor in)
{
	struct pp_buf text = { 0 };

	/* shift, mult and zero; then, from newer perfs, cycles, mask and two flags */
	const bool extended = pp_cursor_left(&in) > 24;

	for (size_t i = 0; i < 5; i++)
		pp_buf_printf(&text, "%" PRIu64 " ", pp_cursor_u64(&in));
	pp_buf_printf(&text, "%d ", extended ? pp_cursor_u8(&in) : 1);
	pp_buf_printf(&text, "%d", pp_cursor_u8(&in));
	pp_meta_set(meta, PP_META_TIME_CONV, pp_buf_c_string(&text));
	pp_buf_free(&text);
}

bool pp_perf_describe_record(struct pp_perf_description *description, struct pp_record record)
{
	struct pp_cursor *in = &record.body;

	switch (record.type) {
	case PP_PERF_ATTR:
		return take_attr(&description->events, *in);
	case PP_PERF_BUILD_ID:
		return take_build_id(description, record);
	case PP_PERF_FEATURE: {
		const uint64_t feature = pp_cursor_u64(in);

		return pp_perf_describe_feature(description, feature, *in);
	}
	case PP_PERF_EVENT_TYPE:
		take_event_type(&description->events, in);
		break;
	case PP_PERF_EVENT_UPDATE:
		take_event_update(&description->events, in);
		break;
	case PP_PERF_AUXTRACE_INFO:
		take_trace_info(description, in);
		break;
	case PP_PERF_TIME_CONV:
		take_time_conv(description->meta, *in);
		break;
	default:
		break;
	}
	return !in->overrun;
}
