/*
 * Trace Event JSON, for Perfetto and chrome://tracing. Slices are held to the end and sorted.
 * Viewers need a track's slices to nest, so one that would not goes to a further lane of its
 * thread.
 */
#include "analyze/export/export.h"

#include "base/escape.h"
#include "base/map.h"
#include "stream/fields/json.h"

#include <inttypes.h>

enum {
	FIRST_LANE_TID = 1 << 23, /* above any real tid */
	LOADABLE_SLICES = 2000000,
};

enum slice_type {
	SLICE_CALL,
	SLICE_SPAN,
	SLICE_GAP
};

struct slice {
	uint64_t start, end;
	uint32_t thread, depth;
	uint32_t text; /* its name, category and arguments, as JSON */
	enum slice_type type;
};

struct lane {
	int64_t tid;
	PP_VEC(uint64_t) ends; /* of the open slices, outermost first */
};

struct thread {
	int32_t pid, tid;
	uint32_t comm;
	uint64_t named_at;
	bool has_calls;
	PP_VEC(struct lane) lanes;
};

struct chrome {
	struct pp_exporter exporter;
	const struct pp_export_context *context;
	PP_VEC(struct slice) slices;
	PP_VEC(struct thread) threads;
	struct pp_map thread_index;
	struct pp_pool texts;
	PP_VEC(uint32_t) depths; /* by stack id */
	uint64_t timed, too_short, untimed;
	bool named, unnamed;
	int64_t extra_lanes;
	struct pp_buf text, scratch;
};

static uint32_t thread_of(struct chrome *chrome, pp_id id, uint64_t time)
{
	const struct pp_defs *defs = chrome->context->defs;
	const struct pp_thread who = pp_thread(defs, id);
	uint64_t *place = pp_map_at(&chrome->thread_index, (uint32_t)who.pid, (uint32_t)who.tid);

	if (!*place) {
		PP_VEC_PUSH(&chrome->threads,
			    (struct thread){ PP_MAX(who.pid, 0), PP_MAX(who.tid, 0) });
		*place = chrome->threads.count;
	}

	struct thread *thread = &chrome->threads.items[*place - 1];

	if (who.comm && time >= thread->named_at) {
		thread->comm = pp_pool_intern(&chrome->texts, pp_blob(defs, who.comm));
		thread->named_at = time;
	}
	return (uint32_t)*place - 1;
}

static uint32_t depth_of(struct chrome *chrome, pp_id stack)
{
	while (chrome->depths.count <= stack) {
		const pp_id next = (pp_id)chrome->depths.count;
		const uint32_t depth =
			next ? chrome->depths.items[pp_stack(chrome->context->defs, next).caller] +
					1
			     : 0;

		PP_VEC_PUSH(&chrome->depths, depth);
	}
	return chrome->depths.items[stack];
}

static void add_arguments(struct chrome *chrome, const struct pp_batch *batch, size_t row,
			  enum slice_type type)
{
	const struct pp_defs *defs = chrome->context->defs;
	const struct pp_location location =
		pp_location(defs, pp_get_id(batch->col[PP_COL_IP], row));
	struct pp_buf *out = &chrome->text;

	if (location.mapping) {
		pp_json_key(out, "dso");
		pp_escape_json(out, pp_dso_name(defs, location));
	}
	if (location.frame && type != SLICE_CALL) {
		pp_json_key(out, "sym");
		pp_escape_json(out, pp_sym_name(defs, location));
	}
	for (size_t i = 0; i < batch->column_count; i++) {
		const struct pp_column *column = batch->columns.items[i];

		if ((column->col != PP_COL_UNLISTED && column->col != PP_COL_CPU) ||
		    !pp_has(column, row) || pp_field_named(column->spec.name).of_process)
			continue;

		const struct pp_field field = { column->spec.name, column->spec.name };

		chrome->scratch.size = 0;
		pp_json_key(out, field.name);
		pp_json_value(out, pp_field_value(&field, column, defs, row, &chrome->scratch));
	}
}

static uint32_t describe(struct chrome *chrome, const struct pp_batch *batch, size_t row,
			 enum slice_type type)
{
	static const char *const categories[] = { "call", "span", "gap" };
	const struct pp_defs *defs = chrome->context->defs;
	const struct pp_location location =
		pp_location(defs, pp_get_id(batch->col[PP_COL_IP], row));
	const char *event = pp_event_name(defs, pp_get_id(batch->col[PP_COL_EVENT], row));
	struct pp_buf *out = &chrome->text;

	if (type == SLICE_CALL)
		*(location.frame ? &chrome->named : &chrome->unnamed) = true;
	out->size = 0;
	pp_json_key(out, "name");
	pp_escape_json(out, type == SLICE_CALL ? pp_sym_name(defs, location) : pp_bytes_of(event));
	pp_json_key(out, "cat");
	pp_escape_json(out, pp_bytes_of(categories[type]));
	pp_buf_text(out, ",\"args\":{");
	add_arguments(chrome, batch, row, type);
	pp_buf_byte(out, '}');
	return pp_pool_intern(&chrome->texts, pp_buf_view(out));
}

static void add_row(struct chrome *chrome, const struct pp_batch *batch, size_t row)
{
	const struct pp_export_context *context = chrome->context;
	const pp_id event = pp_get_id(batch->col[PP_COL_EVENT], row);
	const uint64_t duration = pp_get(batch->col[PP_COL_DURATION], row);
	struct slice slice = { .start = pp_get(batch->col[PP_COL_TIME], row), .type = SLICE_SPAN };

	if (pp_event_is(context->defs, event, PP_EVENT_GAP))
		slice.type = SLICE_GAP;
	else if (!pp_export_wants(context, event))
		return;
	else if (pp_event_is(context->defs, event, PP_EVENT_CALLS))
		slice.type = SLICE_CALL;
	if (!pp_has(batch->col[PP_COL_TIME], row) || pp_row_count(batch, row) != 1 ||
	    (slice.type != SLICE_GAP && !pp_has(batch->col[PP_COL_DURATION], row))) {
		chrome->untimed++;
		return;
	}
	chrome->timed += slice.type != SLICE_GAP;
	if (slice.type != SLICE_GAP && duration < context->options.min_duration) {
		chrome->too_short++;
		return;
	}
	slice.end = slice.start + PP_MIN(duration, UINT64_MAX - slice.start);
	slice.thread = thread_of(chrome, pp_get_id(batch->col[PP_COL_THREAD], row), slice.start);
	slice.depth = depth_of(chrome, pp_get_id(batch->col[PP_COL_STACK], row));
	slice.text = describe(chrome, batch, row, slice.type);
	chrome->threads.items[slice.thread].has_calls |= slice.type == SLICE_CALL;
	PP_VEC_PUSH(&chrome->slices, slice);
}

static int put(struct pp_exporter *exporter, const struct pp_item *item, struct pp_error *error)
{
	struct chrome *chrome = (struct chrome *)exporter;

	(void)error;
	if (pp_item_has_rows(item, PP_TABLE_RECORDS))
		for (size_t row = 0; row < item->batch->rows; row++)
			add_row(chrome, item->batch, row);
	if (pp_item_ends_ids(item))
		chrome->depths.count = 0;
	return 0;
}

/* By time, and a slice before those that it holds. */
static int compare_slices(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;

	if (a->start != b->start)
		return PP_COMPARE(a->start, b->start);
	if (a->end != b->end)
		return PP_COMPARE(b->end, a->end);
	return a->depth != b->depth ? PP_COMPARE(a->depth, b->depth) : PP_COMPARE(a->text, b->text);
}

static bool enter_lane(struct lane *lane, const struct slice *slice)
{
	while (lane->ends.count && lane->ends.items[lane->ends.count - 1] <= slice->start)
		lane->ends.count--;
	if (lane->ends.count && lane->ends.items[lane->ends.count - 1] < slice->end)
		return false;
	PP_VEC_PUSH(&lane->ends, slice->end);
	return true;
}

/* Calls have the thread's own track to themselves. Returns the track's tid. */
static int64_t place_slice(struct chrome *chrome, const struct slice *slice)
{
	struct thread *thread = &chrome->threads.items[slice->thread];

	for (size_t i = slice->type == SLICE_SPAN && thread->has_calls;; i++) {
		struct lane *lane = PP_VEC_EXTEND(&thread->lanes, i + 1) + i;

		if (!lane->tid)
			lane->tid = i ? FIRST_LANE_TID + chrome->extra_lanes++ : thread->tid;
		if (enter_lane(lane, slice))
			return lane->tid;
	}
}

static void add_microseconds(struct pp_buf *out, const char *key, uint64_t nanoseconds)
{
	pp_buf_printf(out, ",\"%s\":%" PRIu64 ".%03u", key, nanoseconds / 1000,
		      (unsigned int)(nanoseconds % 1000));
}

static void open_event(struct pp_buf *out, char phase, int32_t pid, int64_t tid)
{
	pp_buf_printf(out, "{\"ph\":\"%c\",\"pid\":%d,\"tid\":%" PRId64 ",", phase, pid, tid);
}

static void write_slice(struct chrome *chrome, const struct slice *slice)
{
	struct pp_buf *out = &chrome->context->out->buf;
	const bool instant = slice->type == SLICE_GAP && slice->start == slice->end;

	open_event(out, instant ? 'i' : 'X', chrome->threads.items[slice->thread].pid,
		   place_slice(chrome, slice));
	pp_buf_bytes(out, pp_pool_get(&chrome->texts, slice->text));
	add_microseconds(out, "ts", slice->start);
	if (instant)
		pp_buf_text(out, ",\"s\":\"t\"");
	else
		add_microseconds(out, "dur", slice->end - slice->start);
	pp_buf_byte(out, '}');
}

static void write_name(struct chrome *chrome, const char *what, const struct thread *thread,
		       size_t lane)
{
	struct pp_buf *out = &chrome->context->out->buf;

	chrome->text.size = 0;
	pp_buf_bytes(&chrome->text, thread->comm ? pp_pool_get(&chrome->texts, thread->comm)
						 : pp_bytes_of(PP_UNKNOWN));
	if (lane)
		pp_buf_printf(&chrome->text, " %d, lane %zu", thread->tid, lane + 1);
	pp_buf_text(out, ",\n");
	open_event(out, 'M', thread->pid, lane ? thread->lanes.items[lane].tid : thread->tid);
	pp_buf_printf(out, "\"name\":\"%s_name\",\"args\":{\"name\":", what);
	pp_escape_json(out, pp_buf_view(&chrome->text));
	pp_buf_text(out, "}}");
}

static void write_names(struct chrome *chrome)
{
	for (size_t i = 0; i < chrome->threads.count; i++) {
		const struct thread *thread = &chrome->threads.items[i];

		if (thread->pid == thread->tid)
			write_name(chrome, "process", thread, 0);
		for (size_t lane = 0; lane < thread->lanes.count; lane++)
			write_name(chrome, "thread", thread, lane);
	}
}

static void note_omissions(const struct chrome *chrome)
{
	struct pp_notes *notes = chrome->context->notes;

	if (chrome->untimed)
		pp_notes_addf(
			notes, PP_LEVEL_INFO, "not-exported", chrome->untimed,
			"rows without a time and a duration of their own are not on the timeline");
	if (chrome->too_short)
		pp_notes_addf(notes, PP_LEVEL_INFO, "not-exported", chrome->too_short,
			      "calls and spans are shorter than --min-duration");
	if (chrome->slices.count > LOADABLE_SLICES)
		pp_notes_addf(
			notes, PP_LEVEL_INFO, "large-timeline", chrome->slices.count,
			"slices may be more than a viewer can load; --min-duration keeps fewer");
}

static int finish(struct pp_exporter *exporter, struct pp_error *error)
{
	struct chrome *chrome = (struct chrome *)exporter;
	struct pp_sink *out = chrome->context->out;

	if (!chrome->timed && !chrome->untimed)
		return pp_export_fail_empty(chrome->context, error);
	if (!chrome->timed)
		return pp_fail(error, "a timeline needs records with a time and a duration; "
				      "put pt-decode --calls or rec-spans before rec-export");
	if (chrome->unnamed && !chrome->named)
		return pp_fail(error, PP_EXPORT_NEEDS_NAMES);
	note_omissions(chrome);
	PP_VEC_SORT(&chrome->slices, compare_slices);
	pp_buf_text(&out->buf, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	for (size_t i = 0; i < chrome->slices.count && !out->failure; i++) {
		pp_buf_text(&out->buf, i ? ",\n" : "\n");
		write_slice(chrome, &chrome->slices.items[i]);
		pp_sink_commit(out);
	}
	write_names(chrome);
	pp_buf_text(&out->buf, "\n]}\n");
	return 0;
}

static void destroy(struct pp_exporter *exporter)
{
	struct chrome *chrome = (struct chrome *)exporter;

	for (size_t i = 0; i < chrome->threads.count; i++) {
		struct thread *thread = &chrome->threads.items[i];

		for (size_t lane = 0; lane < thread->lanes.count; lane++)
			PP_VEC_FREE(&thread->lanes.items[lane].ends);
		PP_VEC_FREE(&thread->lanes);
	}
	PP_VEC_FREE(&chrome->threads);
	PP_VEC_FREE(&chrome->slices);
	PP_VEC_FREE(&chrome->depths);
	pp_map_free(&chrome->thread_index);
	pp_pool_free(&chrome->texts);
	pp_buf_free(&chrome->text);
	pp_buf_free(&chrome->scratch);
	free(chrome);
}

struct pp_exporter *pp_export_chrome(const struct pp_export_context *context,
				     struct pp_error *error)
{
	struct chrome *chrome = pp_alloc(1, sizeof(*chrome));

	(void)error;
	*chrome = (struct chrome){ { put, finish, destroy }, context };
	return &chrome->exporter;
}
