/*
 * The Firefox Profiler's processed format, in version 49, which it upgrades as it loads. Each
 * thread has tables of its own, column by column. Here a frame is a function, so they share an
 * index.
 */
#include "analyze/export/tracks.h"
#include "base/escape.h"
#include "stream/fields/json.h"

#include <inttypes.h>

enum category {
	OTHER,
	USER,
	KERNEL,
	WAITING,
};

#define CATEGORY(name, colour)                                                                     \
	"{\"name\":\"" name "\",\"color\":\"" colour "\",\"subcategories\":[\"Other\"]}"
#define CATEGORIES                                                                                 \
	CATEGORY("Other", "grey")                                                                  \
	"," CATEGORY("User", "yellow") "," CATEGORY("Kernel", "orange") "," CATEGORY("Waiting",    \
										     "blue")

/* By the type of slice. */
static const char *const marker_types[] = { "Call", "Span", "Gap", "Wait", "Event" };

enum {
	PHASE_INSTANT = 0,
	PHASE_INTERVAL = 1,
};

#define RESOURCE_LIBRARY "1"

/* Numbers things from 0, in the order of their first use. Its entries are the table's rows. */
static uint32_t number(struct pp_map *table, uint64_t key, uint64_t subkey)
{
	uint64_t *value = pp_map_at(table, key, subkey);

	if (!*value)
		*value = table->entries.count;
	return (uint32_t)*value - 1;
}

/* The tables of the thread at hand. */
struct tables {
	struct pp_map strings;   /* id, and whether it is among the timeline's texts */
	struct pp_map functions; /* of the store */
	struct pp_map resources; /* the name of a module */
	struct pp_map stacks;    /* prefix + 1, frame */
	struct pp_map stack_of_node;
};

struct firefox {
	struct pp_exporter exporter;
	struct pp_tracks timeline;
	struct pp_sink *out;
	uint64_t origin;
	struct pp_map libraries; /* the name of a module */
	struct tables tables;
	PP_VEC(uint32_t) callers;

	/* Of the thread at hand: */
	const struct pp_track_sample *samples;
	const struct pp_track_slice *markers;
};

typedef void cell_writer(struct firefox *firefox, struct pp_buf *out, size_t row);

/* Every cell is `constant`, unless there is a writer. */
struct column {
	const char *name, *constant;
	cell_writer *write;
};

static int put(struct pp_exporter *exporter, const struct pp_item *item, struct pp_error *error)
{
	(void)error;
	pp_tracks_put(&((struct firefox *)exporter)->timeline, item);
	return 0;
}

static uint32_t stack_of(struct firefox *firefox, uint32_t node)
{
	const struct pp_stored_node *nodes = firefox->timeline.store.nodes.items;
	struct tables *tables = &firefox->tables;
	uint64_t known = 0; /* its index + 1 */

	for (; node && !(known = pp_map_get(&tables->stack_of_node, node, 0));
	     node = nodes[node].parent)
		PP_VEC_PUSH(&firefox->callers, node);
	while (firefox->callers.count) {
		node = firefox->callers.items[--firefox->callers.count];
		known = number(&tables->stacks, known,
			       number(&tables->functions, nodes[node].function, 0)) +
			1;
		*pp_map_at(&tables->stack_of_node, node, 0) = known;
	}
	return (uint32_t)known - 1;
}

static void add_milliseconds(struct pp_buf *out, uint64_t nanoseconds)
{
	pp_buf_printf(out, "%" PRIu64 ".%06u", nanoseconds / 1000000,
		      (unsigned int)(nanoseconds % 1000000));
}

static const struct pp_stored_function *function_in(const struct firefox *firefox, size_t row)
{
	return &firefox->timeline.store.functions
			.items[firefox->tables.functions.entries.items[row].key];
}

static bool is_instant(const struct pp_track_slice *marker)
{
	return marker->start == marker->end &&
	       (marker->type == PP_SLICE_GAP || marker->type == PP_SLICE_POINT);
}

#define CELL(name) static void name(struct firefox *firefox, struct pp_buf *out, size_t row)

CELL(sample_stack)
{
	pp_buf_decimal(out, stack_of(firefox, firefox->samples[row].node));
}

CELL(sample_time)
{
	add_milliseconds(out, firefox->samples[row].time - firefox->origin);
}

CELL(marker_name)
{
	pp_buf_decimal(out, number(&firefox->tables.strings, firefox->markers[row].name, true));
}

CELL(marker_start)
{
	add_milliseconds(out, firefox->markers[row].start - firefox->origin);
}

CELL(marker_end)
{
	if (is_instant(&firefox->markers[row]))
		pp_buf_text(out, "null");
	else
		add_milliseconds(out, firefox->markers[row].end - firefox->origin);
}

CELL(marker_phase)
{
	pp_buf_decimal(out, is_instant(&firefox->markers[row]) ? PHASE_INSTANT : PHASE_INTERVAL);
}

CELL(marker_category)
{
	pp_buf_decimal(out, firefox->markers[row].type == PP_SLICE_WAIT ? WAITING : OTHER);
}

/* A schema has to name each field that is shown, so the record's own go into one text. */
CELL(marker_data)
{
	const struct pp_track_slice *marker = &firefox->markers[row];
	const struct pp_bytes members = pp_pool_get(&firefox->timeline.texts, marker->members);
	struct pp_buf *text = &firefox->timeline.text;
	bool quoted = false;

	text->size = 0;
	for (size_t at = 0; at < members.size; at++) {
		const uint8_t byte = members.data[at];

		if (byte == '"')
			quoted = !quoted;
		else if (byte == '\\')
			pp_buf_add(text, members.data + at++, 2);
		else
			pp_buf_byte(text, quoted        ? byte
					  : byte == ':' ? '='
					  : byte == ',' ? ' '
							: byte);
	}
	pp_buf_printf(out, "{\"type\":\"%s\",\"fields\":\"%s\"", marker_types[marker->type],
		      pp_buf_c_string(text));
	if (marker->node)
		pp_buf_printf(out, ",\"cause\":{\"stack\":%" PRIu32 "}",
			      stack_of(firefox, marker->node));
	pp_buf_byte(out, '}');
}

CELL(stack_prefix)
{
	const uint64_t prefix = firefox->tables.stacks.entries.items[row].key;

	if (prefix)
		pp_buf_decimal(out, prefix - 1);
	else
		pp_buf_text(out, "null");
}

CELL(stack_frame)
{
	pp_buf_decimal(out, firefox->tables.stacks.entries.items[row].subkey);
}

CELL(frame_category)
{
	pp_buf_decimal(out, function_in(firefox, row)->kernel ? KERNEL : USER);
}

CELL(stack_category)
{
	frame_category(firefox, out, firefox->tables.stacks.entries.items[row].subkey);
}

CELL(frame_function)
{
	pp_buf_decimal(out, firefox->tables.functions.entries.items[row].value - 1);
}

CELL(function_name)
{
	pp_buf_decimal(out,
		       number(&firefox->tables.strings, function_in(firefox, row)->name, false));
}

CELL(function_resource)
{
	pp_buf_decimal(out, number(&firefox->tables.resources, function_in(firefox, row)->dso, 0));
}

CELL(resource_library)
{
	pp_buf_decimal(out, number(&firefox->libraries,
				   firefox->tables.resources.entries.items[row].key, 0));
}

CELL(resource_name)
{
	pp_buf_decimal(out, number(&firefox->tables.strings,
				   firefox->tables.resources.entries.items[row].key, false));
}

CELL(string)
{
	const struct pp_map_entry entry = firefox->tables.strings.entries.items[row];

	if (entry.subkey)
		pp_buf_bytes(out, pp_pool_get(&firefox->timeline.texts, (uint32_t)entry.key));
	else
		pp_escape_json(out,
			       pp_pool_get(&firefox->timeline.store.names, (uint32_t)entry.key));
}

/* The names are there already, so the profiler needs no more of a library than what to call it. */
CELL(library)
{
	static const char *const keys[] = { "name", "path", "debugName", "debugPath" };

	pp_buf_text(out, "{\"arch\":\"\",\"breakpadId\":\"\",\"codeId\":null");
	for (size_t i = 0; i < PP_COUNT(keys); i++) {
		pp_json_key(out, keys[i]);
		pp_escape_json(out,
			       pp_pool_get(&firefox->timeline.store.names,
					   (uint32_t)firefox->libraries.entries.items[row].key));
	}
	pp_buf_byte(out, '}');
}

static void write_column(struct firefox *firefox, const struct column *column, size_t rows)
{
	struct pp_buf *out = &firefox->out->buf;

	pp_buf_printf(out, ",\n\"%s\":[", column->name);
	for (size_t row = 0; row < rows && !firefox->out->failure; row++) {
		pp_buf_fill(out, ',', row > 0);
		if (column->write)
			column->write(firefox, out, row);
		else
			pp_buf_text(out, column->constant);
		pp_sink_commit(firefox->out);
	}
	pp_buf_byte(out, ']');
}

static void write_table(struct firefox *firefox, const char *name, size_t rows, const char *members,
			const struct column *columns)
{
	pp_buf_printf(&firefox->out->buf, ",\n\"%s\":{\"length\":%zu%s", name, rows, members);
	for (; columns->name; columns++)
		write_column(firefox, columns, rows);
	pp_buf_byte(&firefox->out->buf, '}');
}

#define COLUMNS(...) ((const struct column[]){ __VA_ARGS__, { NULL } })

/* Writing a table adds rows to those that follow it. */
static void write_tables(struct firefox *firefox, size_t samples, size_t markers)
{
	struct tables *tables = &firefox->tables;

	write_table(firefox, "samples", samples, ",\"weightType\":\"samples\",\"weight\":null",
		    COLUMNS({ "stack", .write = sample_stack }, { "time", .write = sample_time }));
	write_table(firefox, "markers", markers, "",
		    COLUMNS({ "name", .write = marker_name },
			    { "startTime", .write = marker_start },
			    { "endTime", .write = marker_end }, { "phase", .write = marker_phase },
			    { "category", .write = marker_category },
			    { "data", .write = marker_data }));
	write_table(firefox, "stackTable", tables->stacks.entries.count, "",
		    COLUMNS({ "prefix", .write = stack_prefix }, { "frame", .write = stack_frame },
			    { "category", .write = stack_category }, { "subcategory", "0" }));
	write_table(firefox, "frameTable", tables->functions.entries.count, "",
		    COLUMNS({ "func", .write = frame_function },
			    { "category", .write = frame_category }, { "subcategory", "0" },
			    { "address", "-1" }, { "inlineDepth", "0" }, { "nativeSymbol", "null" },
			    { "innerWindowID", "null" }, { "implementation", "null" },
			    { "line", "null" }, { "column", "null" }));
	write_table(firefox, "funcTable", tables->functions.entries.count, "",
		    COLUMNS({ "name", .write = function_name },
			    { "resource", .write = function_resource }, { "isJS", "false" },
			    { "relevantForJS", "false" }, { "fileName", "null" },
			    { "lineNumber", "null" }, { "columnNumber", "null" }));
	write_table(firefox, "resourceTable", tables->resources.entries.count, "",
		    COLUMNS({ "lib", .write = resource_library },
			    { "name", .write = resource_name }, { "host", "null" },
			    { "type", RESOURCE_LIBRARY }));
	write_table(firefox, "nativeSymbols", 0, "",
		    COLUMNS({ "libIndex" }, { "address" }, { "name" }, { "functionSize" }));
	write_column(firefox, &(struct column){ "stringArray", .write = string },
		     tables->strings.entries.count);
	pp_map_free(&tables->strings);
	pp_map_free(&tables->functions);
	pp_map_free(&tables->resources);
	pp_map_free(&tables->stacks);
	pp_map_free(&tables->stack_of_node);
}

static void add_comm(struct firefox *firefox, const char *key, const struct pp_track *thread)
{
	pp_json_key(&firefox->out->buf, key);
	pp_escape_json(&firefox->out->buf,
		       thread->comm ? pp_pool_get(&firefox->timeline.texts, thread->comm)
				    : pp_bytes_of(PP_UNKNOWN));
}

static void write_threads(struct firefox *firefox)
{
	const struct pp_tracks *timeline = &firefox->timeline;
	struct pp_buf *out = &firefox->out->buf;

	for (size_t i = 0, sample = 0, slice = 0; i < timeline->threads.count; i++) {
		const struct pp_track *thread = &timeline->threads.items[i];
		const uint64_t leader = pp_map_get(&timeline->thread_index, (uint32_t)thread->pid,
						   (uint32_t)thread->pid);
		const size_t first_sample = sample, first_slice = slice;

		while (sample < timeline->samples.count &&
		       timeline->samples.items[sample].thread == i)
			sample++;
		while (slice < timeline->slices.count && timeline->slices.items[slice].thread == i)
			slice++;
		firefox->samples =
			sample > first_sample ? &timeline->samples.items[first_sample] : NULL;
		firefox->markers =
			slice > first_slice ? &timeline->slices.items[first_slice] : NULL;
		pp_buf_printf(
			out,
			"%s\n{\"pid\":\"%d\",\"tid\":%d,\"isMainThread\":%s,\"processType\":\"default\","
			"\"processStartupTime\":0,\"processShutdownTime\":null,\"registerTime\":0,"
			"\"unregisterTime\":null,\"pausedRanges\":[],\"showMarkersInTimeline\":%s",
			i ? "," : "", thread->pid, thread->tid,
			thread->pid == thread->tid ? "true" : "false",
			slice > first_slice ? "true" : "false");
		add_comm(firefox, "name", thread);
		add_comm(firefox, "processName",
			 leader ? &timeline->threads.items[leader - 1] : thread);
		write_tables(firefox, sample - first_sample, slice - first_slice);
		pp_buf_byte(out, '}');
	}
}

static void write_meta(struct firefox *firefox)
{
	const struct pp_meta *meta = &firefox->timeline.store.meta;
	const char *command = pp_meta_get(meta, PP_META_CMDLINE);
	struct pp_buf *out = &firefox->out->buf;

	pp_buf_text(out,
		    "{\"meta\":{\"version\":24,\"preprocessedProfileVersion\":49,\"startTime\":0,"
		    "\"processType\":0,\"stackwalk\":1,\"debug\":false,\"symbolicated\":true,"
		    "\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,"
		    "\"importedFrom\":\"perfpipe\",\"categories\":[" CATEGORIES "],\"interval\":");
	add_milliseconds(out, firefox->timeline.interval);
	pp_json_text_member(out, "product", *command ? command : "perfpipe");
	pp_buf_text(out, ",\"markerSchema\":[");
	for (size_t i = 0; i < PP_COUNT(marker_types); i++)
		pp_buf_printf(
			out,
			"%s\n{\"name\":\"%s\",\"tableLabel\":\"{marker.data.fields}\","
			"\"display\":[\"marker-chart\",\"marker-table\"%s],\"data\":[{\"key\":\"fields\","
			"\"label\":\"Fields\",\"format\":\"string\",\"searchable\":true}]}",
			i ? "," : "", marker_types[i],
			i == PP_SLICE_CALL ? "" : ",\"timeline-overview\"");
	pp_buf_text(out, "]}");
}

/* A thread has one table of samples. */
static void keep_one_event(struct pp_tracks *timeline)
{
	const struct pp_store *store = &timeline->store;
	const size_t count = timeline->samples.count;

	timeline->samples.count = 0;
	for (size_t i = 0; i < count; i++)
		if (timeline->samples.items[i].event == timeline->sampled_event)
			timeline->samples.items[timeline->samples.count++] =
				timeline->samples.items[i];
	if (timeline->samples.count < count)
		pp_notes_addf(
			timeline->context->notes, PP_LEVEL_INFO, "other-events", 0,
			"only the samples of %s are shown; --event chooses others",
			pp_store_text(store, store->events.items[timeline->sampled_event].name));
}

static int compare_markers(const void *left, const void *right)
{
	const struct pp_track_slice *a = left, *b = right;

	if (a->thread != b->thread)
		return PP_COMPARE(a->thread, b->thread);
	return a->start != b->start ? PP_COMPARE(a->start, b->start)
				    : PP_COMPARE(a->depth, b->depth);
}

static int finish(struct pp_exporter *exporter, struct pp_error *error)
{
	struct firefox *firefox = (struct firefox *)exporter;
	struct pp_tracks *timeline = &firefox->timeline;

	if (pp_tracks_finish(timeline, error) < 0)
		return -1;
	if (!timeline->threads.count)
		return pp_fail(error, "--min-duration leaves nothing to show");
	keep_one_event(timeline);
	PP_VEC_SORT(&timeline->slices, compare_markers);
	firefox->origin = UINT64_MAX;
	for (size_t i = 0; i < timeline->samples.count; i++)
		firefox->origin = PP_MIN(firefox->origin, timeline->samples.items[i].time);
	for (size_t i = 0; i < timeline->slices.count; i++)
		firefox->origin = PP_MIN(firefox->origin, timeline->slices.items[i].start);
	write_meta(firefox);
	pp_buf_text(&firefox->out->buf, ",\"pages\":[],\"counters\":[],\"threads\":[");
	write_threads(firefox);
	pp_buf_byte(&firefox->out->buf, ']');
	write_column(firefox, &(struct column){ "libs", .write = library },
		     firefox->libraries.entries.count);
	pp_buf_text(&firefox->out->buf, "}\n");
	return 0;
}

static void destroy(struct pp_exporter *exporter)
{
	struct firefox *firefox = (struct firefox *)exporter;

	pp_tracks_deinit(&firefox->timeline);
	pp_map_free(&firefox->libraries);
	PP_VEC_FREE(&firefox->callers);
	free(firefox);
}

struct pp_exporter *pp_export_firefox(const struct pp_export_context *context,
				      struct pp_error *error)
{
	struct firefox *firefox = pp_alloc(1, sizeof(*firefox));

	(void)error;
	firefox->exporter = (struct pp_exporter){ put, finish, destroy };
	firefox->out = context->out;
	pp_tracks_init(&firefox->timeline, context);
	return &firefox->exporter;
}
