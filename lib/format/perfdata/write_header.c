#include "format/perfdata/write_header.h"

#include "format/perfdata/format.h"

enum {
	FEATURE_BRANCH_STACK = 15,
	FEATURE_END = PP_FEATURE_AUXTRACE + 1,
	EVENT_UPDATE_NAME = 2,
	SECTION_SIZE = 16,
	AUXTRACE_RECORD_SIZE = 48,
	TRACING_PAGE_SIZE = 4096,
};

static const char *text_of(const struct pp_perf_file *file, uint32_t id)
{
	return (const char *)pp_pool_get(&file->strings, id).data;
}

static const struct pp_perf_declared *event_at(const struct pp_perf_file *file,
					       const struct pp_perf_layout *layout, size_t place)
{
	return &file->events.items[layout->events.items[place]];
}

static int trailer_rank(const struct pp_perf_declared *event)
{
	return 2 * !!(event->sample_type & PERF_SAMPLE_TIME) +
	       !!(event->sample_type & PERF_SAMPLE_CPU);
}

void pp_perf_layout_init(struct pp_perf_layout *layout, struct pp_perf_file *file)
{
	struct pp_perf_declared *events = file->events.items;

	bool stripped = false;

	for (size_t i = 0; i < file->events.count; i++)
		stripped |= events[i].trace && !file->has_trace;
	*layout = (struct pp_perf_layout){ 0 };
	for (size_t i = 0; i < file->events.count; i++) {
		const uint64_t recorded =
			pp_attr_parse((struct pp_bytes){ events[i].attr, PP_PERF_ATTR_SIZE })
				.sample_type;

		/* perf's decoders learn from the events without samples what the sideband holds. */
		if (!events[i].has_samples &&
		    (!recorded || stripped || !(events[i].wanted || file->has_trace)))
			continue;
		if (!events[i].has_samples)
			events[i].sample_type =
				recorded & (PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU);
		if (events[i].sample_type & PERF_SAMPLE_WEIGHT_STRUCT)
			events[i].sample_type &= ~(uint64_t)PERF_SAMPLE_WEIGHT;
		events[i].sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID;
		if (!layout->events.count ||
		    trailer_rank(&events[i]) > trailer_rank(&events[layout->sideband_event]))
			layout->sideband_event = i;

		size_t place = layout->events.count;

		PP_VEC_PUSH(&layout->events, i);
		for (; place > 0 && event_at(file, layout, place - 1)->order > events[i].order;
		     place--)
			layout->events.items[place] = layout->events.items[place - 1];
		layout->events.items[place] = i;
	}
}

void pp_perf_layout_deinit(struct pp_perf_layout *layout)
{
	PP_VEC_FREE(&layout->events);
	PP_VEC_FREE(&layout->traces);
}

static void add_attr(struct pp_buf *out, const struct pp_perf_declared *event)
{
	pp_buf_add(out, event->attr, PP_PERF_ATTR_SIZE);
	pp_store_le64(out->data + out->size - PP_PERF_ATTR_SIZE +
			      offsetof(struct perf_event_attr, sample_type),
		      event->sample_type);
}

/* Empties `body`. */
static void move_record(struct pp_buf *out, uint32_t type, uint16_t misc, struct pp_buf *body)
{
	pp_buf_fill(body, 0, pp_align8(body->size) - body->size);
	pp_perf_add_head(out, type, misc, body->size);
	pp_buf_bytes(out, pp_buf_view(body));
	body->size = 0;
}

static void add_string(struct pp_buf *out, const char *text)
{
	const size_t start = out->size;

	pp_perf_add_u32(out, 0);
	pp_perf_add_text(out, text);
	pp_store_le32(out->data + start, (uint32_t)(out->size - start - 4));
}

static void add_build_ids(struct pp_buf *out, const struct pp_perf_file *file, uint32_t type)
{
	struct pp_buf body = { 0 };

	for (size_t i = 0; i < file->build_ids.entries.count; i++) {
		const struct pp_map_entry entry = file->build_ids.entries.items[i];
		const struct pp_bytes id = pp_pool_get(&file->strings, (uint32_t)entry.value);

		pp_perf_add_u32(&body, UINT32_MAX); /* of the host, not of a guest */
		pp_buf_bytes(&body, id);
		pp_buf_fill(&body, 0, PP_PERF_BUILD_ID_MAX - id.size);
		pp_perf_add_u32(&body, (uint32_t)id.size);
		pp_perf_add_text(&body, text_of(file, (uint32_t)entry.key));
		move_record(out, type, (uint16_t)(entry.subkey | PP_PERF_MISC_BUILD_ID_SIZE),
			    &body);
	}
	pp_buf_free(&body);
}

static void add_c_string(struct pp_buf *out, const char *text)
{
	pp_buf_add(out, text, strlen(text) + 1);
}

static void add_sized(struct pp_buf *out, struct pp_bytes bytes)
{
	pp_buf_le64(out, bytes.size);
	pp_buf_bytes(out, bytes);
}

/* The format files of the tracepoints, in the container of trace-cmd.dat(5). */
static bool add_tracing_data(struct pp_buf *out, const struct pp_perf_file *file,
			     const struct pp_perf_layout *layout)
{
	static const char page_format[] =
		"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
		"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n";
	uint32_t count = 0;

	for (size_t i = 0; i < layout->events.count; i++)
		count += event_at(file, layout, i)->format != 0;
	if (!count)
		return false;
	add_c_string(out, "\x17\x08\x44tracing0.5");
	pp_buf_byte(out, 0); /* little-endian */
	pp_buf_byte(out, sizeof(uint64_t));
	pp_perf_add_u32(out, TRACING_PAGE_SIZE);
	add_c_string(out, "header_page");
	add_sized(out, pp_bytes_of(page_format));
	add_c_string(out, "header_event");
	add_sized(out, pp_bytes_of(""));
	pp_perf_add_u32(out, 0); /* ftrace's own events */
	pp_perf_add_u32(out, count);
	for (size_t i = 0; i < layout->events.count; i++) {
		const struct pp_perf_declared *event = event_at(file, layout, i);
		const char *name = text_of(file, event->name);

		if (!event->format)
			continue;
		pp_buf_add(out, name, strcspn(name, ":"));
		pp_buf_byte(out, '\0');
		pp_perf_add_u32(out, 1);
		add_sized(out, pp_pool_get(&file->strings, event->format));
	}
	pp_buf_le64(out, 0); /* the sizes of kallsyms and of printk's formats */
	return true;
}

static void add_event_names(struct pp_buf *out, const struct pp_perf_file *file,
			    const struct pp_perf_layout *layout)
{
	pp_buf_le64(out, pp_perf_pair((uint32_t)layout->events.count, PP_PERF_ATTR_SIZE));
	for (size_t i = 0; i < layout->events.count; i++) {
		add_attr(out, event_at(file, layout, i));
		pp_perf_add_u32(out, 1);
		add_string(out, text_of(file, event_at(file, layout, i)->name));
		pp_buf_le64(out, pp_perf_event_id(layout->events.items[i]));
	}
}

/* A group is its leader and the events that follow it. */
static bool add_groups(struct pp_buf *out, const struct pp_perf_file *file,
		       const struct pp_perf_layout *layout)
{
	struct pp_buf groups = { 0 };
	uint32_t count = 0;

	for (size_t first = 0, end; first < layout->events.count; first = end) {
		const struct pp_perf_declared *leader = event_at(file, layout, first);

		end = first + 1;
		while (end < layout->events.count &&
		       event_at(file, layout, end)->leader == leader->name &&
		       event_at(file, layout, end)->name != leader->name)
			end++;
		if (end - first < 2 || groups.size > PP_PERF_RECORD_MAX / 2)
			continue;
		add_string(&groups, "{anon_group}");
		pp_buf_le64(&groups, pp_perf_pair((uint32_t)first, (uint32_t)(end - first)));
		count++;
	}
	if (count)
		pp_perf_add_u32(out, count);
	pp_buf_bytes(out, pp_buf_view(&groups));
	pp_buf_free(&groups);
	return count;
}

/* The features that are the same in both forms. False if the file lacks this one. */
static bool add_common_feature(struct pp_buf *out, const struct pp_perf_file *file,
			       const struct pp_perf_layout *layout, unsigned int feature)
{
	static const char *const keys[FEATURE_END] = {
		[PP_FEATURE_HOSTNAME] = PP_META_HOSTNAME, [PP_FEATURE_OSRELEASE] = PP_META_KERNEL,
		[PP_FEATURE_ARCH] = PP_META_ARCH,         [PP_FEATURE_CPUDESC] = PP_META_CPU,
		[PP_FEATURE_CPUID] = PP_META_CPUID,       [PP_FEATURE_CMDLINE] = PP_META_CMDLINE,
	};
	const char *text = keys[feature] ? pp_meta_get(&file->meta, keys[feature]) : "";

	if (feature == PP_FEATURE_GROUP_DESC)
		return add_groups(out, file, layout);
	if (feature == FEATURE_BRANCH_STACK)
		for (size_t i = 0; i < layout->events.count; i++)
			if (event_at(file, layout, i)->sample_type & PERF_SAMPLE_BRANCH_STACK)
				return true;
	if (feature == PP_FEATURE_NRCPUS && file->cpus) {
		pp_buf_le64(out, pp_perf_pair(file->cpus, file->cpus));
		return true;
	}
	if (!text[0])
		return false;
	if (feature == PP_FEATURE_CMDLINE)
		pp_perf_add_u32(out, 1);
	add_string(out, text);
	return true;
}

static bool add_file_feature(struct pp_buf *out, const struct pp_perf_file *file,
			     const struct pp_perf_layout *layout, unsigned int feature)
{
	switch (feature) {
	case PP_FEATURE_TRACING_DATA:
		return add_tracing_data(out, file, layout);
	case PP_FEATURE_BUILD_ID:
		add_build_ids(out, file, 0);
		return file->build_ids.entries.count;
	case PP_FEATURE_EVENT_DESC:
		add_event_names(out, file, layout);
		return true;
	case PP_FEATURE_AUXTRACE:
		if (file->has_trace)
			pp_buf_le64(out, layout->traces.count);
		for (size_t i = 0; i < layout->traces.count; i++) {
			pp_buf_le64(out, layout->records_offset + layout->traces.items[i]);
			pp_buf_le64(out, AUXTRACE_RECORD_SIZE);
		}
		return file->has_trace;
	default:
		return add_common_feature(out, file, layout, feature);
	}
}

static uint64_t file_features(const struct pp_perf_file *file, const struct pp_perf_layout *layout)
{
	struct pp_buf unused = { 0 };
	uint64_t features = 0;

	for (unsigned int feature = 0; feature < FEATURE_END; feature++)
		features |= (uint64_t)add_file_feature(&unused, file, layout, feature) << feature;
	pp_buf_free(&unused);
	return features;
}

/* Five words and two flags. Without the second flag, the short form of older readers serves. */
static void add_time_conv(struct pp_buf *out, const char *text)
{
	struct pp_buf body = { 0 };
	uint64_t values[7];

	for (size_t i = 0; i < PP_COUNT(values); i++) {
		char *end;

		values[i] = strtoull(text, &end, 10);
		text = end;
	}
	for (size_t i = 0; i < (values[6] ? 5 : 3); i++)
		pp_buf_le64(&body, values[i]);
	if (values[6])
		pp_buf_le64(&body, (values[5] != 0) | 1 << 8);
	move_record(out, PP_PERF_TIME_CONV, 0, &body);
	pp_buf_free(&body);
}

/* The records that set up perf's decoder. */
static void add_trace_setup(struct pp_buf *out, const struct pp_perf_file *file,
			    const struct pp_perf_layout *layout)
{
	const char *time_conv = pp_meta_get(&file->meta, PP_META_TIME_CONV);
	struct pp_buf body = { 0 };

	if (file->has_trace && time_conv[0])
		add_time_conv(out, time_conv);
	for (size_t i = 0; file->has_trace && i < layout->events.count; i++) {
		const struct pp_perf_declared *event = event_at(file, layout, i);

		if (!event->trace)
			continue;
		pp_buf_le64(&body, pp_perf_trace_number(text_of(file, event->trace)));
		pp_buf_bytes(&body, pp_pool_get(&file->strings, event->params));
		move_record(out, PP_PERF_AUXTRACE_INFO, 0, &body);
	}
	pp_buf_free(&body);
}

void pp_perf_add_pipe_header(struct pp_buf *out, const struct pp_perf_file *file,
			     const struct pp_perf_layout *layout)
{
	struct pp_buf body = { 0 };

	pp_buf_le64(out, PP_PERF_MAGIC);
	pp_buf_le64(out, PP_PERF_PIPE_HEADER_SIZE);
	for (size_t i = 0; i < layout->events.count; i++) {
		add_attr(&body, event_at(file, layout, i));
		pp_buf_le64(&body, pp_perf_event_id(layout->events.items[i]));
		move_record(out, PP_PERF_ATTR, 0, &body);
		pp_buf_le64(&body, EVENT_UPDATE_NAME);
		pp_buf_le64(&body, pp_perf_event_id(layout->events.items[i]));
		pp_perf_add_text(&body, text_of(file, event_at(file, layout, i)->name));
		move_record(out, PP_PERF_EVENT_UPDATE, 0, &body);
	}
	for (unsigned int feature = 0; feature < FEATURE_END; feature++) {
		pp_buf_le64(&body, feature);
		if (add_common_feature(&body, file, layout, feature))
			move_record(out, PP_PERF_FEATURE, 0, &body);
		body.size = 0;
	}
	if (add_tracing_data(&body, file, layout)) {
		pp_buf_fill(&body, 0, pp_align8(body.size) - body.size);
		pp_perf_add_head(out, PP_PERF_TRACING_DATA, 0, sizeof(uint32_t));
		pp_perf_add_u32(out, (uint32_t)body.size);
		pp_buf_bytes(out, pp_buf_view(&body));
	}
	add_build_ids(out, file, PP_PERF_BUILD_ID);
	add_trace_setup(out, file, layout);
	pp_buf_free(&body);
}

void pp_perf_add_file_header(struct pp_buf *out, const struct pp_perf_file *file,
			     struct pp_perf_layout *layout)
{
	const size_t count = layout->events.count, entry_size = PP_PERF_ATTR_SIZE + SECTION_SIZE;
	const uint64_t attrs_offset = PP_PERF_FILE_HEADER_SIZE + 8 * count,
		       data_offset = attrs_offset + count * entry_size;
	struct pp_buf setup = { 0 };

	add_trace_setup(&setup, file, layout);
	layout->records_offset = data_offset + setup.size;

	const uint64_t header[PP_PERF_FILE_HEADER_SIZE / 8] = {
		PP_PERF_MAGIC,
		PP_PERF_FILE_HEADER_SIZE,
		entry_size,
		attrs_offset,
		count * entry_size,
		data_offset,
		setup.size + layout->records_size,
		0,
		0,
		file_features(file, layout),
	};

	for (size_t i = 0; i < PP_COUNT(header); i++)
		pp_buf_le64(out, header[i]);
	for (size_t i = 0; i < count; i++)
		pp_buf_le64(out, pp_perf_event_id(layout->events.items[i]));
	for (size_t i = 0; i < count; i++) {
		add_attr(out, event_at(file, layout, i));
		pp_buf_le64(out, PP_PERF_FILE_HEADER_SIZE + 8 * i);
		pp_buf_le64(out, 8);
	}
	pp_buf_bytes(out, pp_buf_view(&setup));
	pp_buf_free(&setup);
}

void pp_perf_add_file_features(struct pp_buf *out, const struct pp_perf_file *file,
			       const struct pp_perf_layout *layout)
{
	const uint64_t table_size =
		SECTION_SIZE * (uint64_t)__builtin_popcountll(file_features(file, layout));
	const uint64_t offset = layout->records_offset + layout->records_size + table_size;
	struct pp_buf contents = { 0 };

	for (unsigned int feature = 0; feature < FEATURE_END; feature++) {
		const size_t start = contents.size;

		if (!add_file_feature(&contents, file, layout, feature))
			continue;
		pp_buf_le64(out, offset + start);
		pp_buf_le64(out, contents.size - start);
	}
	pp_buf_bytes(out, pp_buf_view(&contents));
	pp_buf_free(&contents);
}
