#include "analyze/export/tracks.h"

#include "analyze/spans/span.h"
#include "base/escape.h"
#include "stream/fields/json.h"

enum {
	USUAL_INTERVAL = 1000000, /* where no thread has two samples */
};

void pp_tracks_init(struct pp_tracks *timeline, const struct pp_export_context *context)
{
	*timeline = (struct pp_tracks){ context, .feed.store = &timeline->store };
	pp_store_init(&timeline->store, context->options.no_inline);
}

void pp_tracks_deinit(struct pp_tracks *timeline)
{
	pp_store_put(&timeline->feed, &(struct pp_item){ .type = PP_ITEM_END });
	pp_store_deinit(&timeline->store);
	PP_VEC_FREE(&timeline->slices);
	PP_VEC_FREE(&timeline->samples);
	PP_VEC_FREE(&timeline->threads);
	PP_VEC_FREE(&timeline->depths);
	pp_map_free(&timeline->thread_index);
	pp_pool_free(&timeline->texts);
	pp_buf_free(&timeline->text);
	pp_buf_free(&timeline->scratch);
}

static uint32_t thread_of(struct pp_tracks *timeline, pp_id id, uint64_t time)
{
	const struct pp_defs *defs = timeline->context->defs;
	const struct pp_thread who = pp_thread(defs, id);
	uint64_t *place = pp_map_at(&timeline->thread_index, (uint32_t)who.pid, (uint32_t)who.tid);

	if (!*place) {
		PP_VEC_PUSH(&timeline->threads,
			    (struct pp_track){ PP_MAX(who.pid, 0), PP_MAX(who.tid, 0) });
		*place = timeline->threads.count;
	}

	struct pp_track *thread = &timeline->threads.items[*place - 1];

	if (who.comm && time >= thread->named_at) {
		thread->comm = pp_pool_intern(&timeline->texts, pp_blob(defs, who.comm));
		thread->named_at = time;
	}
	return (uint32_t)*place - 1;
}

static uint32_t depth_of(struct pp_tracks *timeline, pp_id stack)
{
	while (timeline->depths.count <= stack) {
		const pp_id next = (pp_id)timeline->depths.count;
		const uint32_t depth =
			next ? timeline->depths.items[pp_stack(timeline->context->defs, next)
							      .caller] +
					1
			     : 0;

		PP_VEC_PUSH(&timeline->depths, depth);
	}
	return timeline->depths.items[stack];
}

static void add_arguments(struct pp_tracks *timeline, const struct pp_batch *batch, size_t row,
			  enum pp_slice_type type)
{
	const struct pp_defs *defs = timeline->context->defs;
	const struct pp_location location =
		pp_location(defs, pp_get_id(batch->col[PP_COL_IP], row));
	struct pp_buf *out = &timeline->text;

	if (location.mapping) {
		pp_json_key(out, "dso");
		pp_escape_json(out, pp_dso_name(defs, location));
	}
	if (location.frame && type != PP_SLICE_CALL) {
		pp_json_key(out, "sym");
		pp_escape_json(out, pp_sym_name(defs, location));
	}
	for (size_t i = 0; i < batch->column_count; i++) {
		const struct pp_column *column = batch->columns.items[i];

		if ((column->col != PP_COL_UNLISTED && column->col != PP_COL_CPU) ||
		    !pp_has(column, row) || pp_field_named(column->spec.name).of_process)
			continue;

		const struct pp_field field = { column->spec.name, column->spec.name };

		timeline->scratch.size = 0;
		pp_json_key(out, field.name);
		pp_json_value(out, pp_field_value(&field, column, defs, row, &timeline->scratch));
	}
}

static void describe(struct pp_tracks *timeline, const struct pp_batch *batch, size_t row,
		     struct pp_track_slice *slice)
{
	const struct pp_defs *defs = timeline->context->defs;
	const struct pp_location location =
		pp_location(defs, pp_get_id(batch->col[PP_COL_IP], row));
	const char *event = pp_event_name(defs, pp_get_id(batch->col[PP_COL_EVENT], row));
	struct pp_buf *text = &timeline->text;

	text->size = 0;
	pp_escape_json(text, slice->type == PP_SLICE_CALL ? pp_sym_name(defs, location)
							  : pp_bytes_of(event));
	slice->name = pp_pool_intern(&timeline->texts, pp_buf_view(text));
	text->size = 0;
	add_arguments(timeline, batch, row, slice->type);
	slice->members = pp_pool_intern(&timeline->texts, pp_buf_view(text));
}

/* The store keeps the stack. The rest is of no use there. */
static struct pp_stored_sample store_stack(struct pp_tracks *timeline, const struct pp_batch *batch,
					   size_t row)
{
	pp_store_add_row(&timeline->feed, batch, row);
	timeline->store.samples.count = 0;
	return timeline->store.samples.items[0];
}

static void notice_name(struct pp_tracks *timeline, const struct pp_batch *batch, size_t row)
{
	const pp_id ip = pp_get_id(batch->col[PP_COL_IP], row);

	*(pp_location(timeline->context->defs, ip).frame ? &timeline->named : &timeline->unnamed) =
		true;
}

static void add_sample(struct pp_tracks *timeline, const struct pp_batch *batch, size_t row)
{
	const struct pp_stored_sample stored = store_stack(timeline, batch, row);
	const uint64_t time = pp_get(batch->col[PP_COL_TIME], row);
	const uint32_t thread =
		thread_of(timeline, pp_get_id(batch->col[PP_COL_THREAD], row), time);

	notice_name(timeline, batch, row);
	PP_VEC_PUSH(&timeline->samples, (struct pp_track_sample){ time, stored.period, thread,
								  stored.node, stored.event });
}

static void add_slice(struct pp_tracks *timeline, const struct pp_batch *batch, size_t row,
		      enum pp_slice_type type)
{
	const uint64_t duration = pp_get(batch->col[PP_COL_DURATION], row);
	struct pp_track_slice slice = { .start = pp_get(batch->col[PP_COL_TIME], row),
					.type = type };

	if (type != PP_SLICE_GAP && type != PP_SLICE_POINT &&
	    duration < timeline->context->options.min_duration) {
		timeline->too_short++;
		return;
	}
	slice.end = slice.start + PP_MIN(duration, UINT64_MAX - slice.start);
	slice.thread = thread_of(timeline, pp_get_id(batch->col[PP_COL_THREAD], row), slice.start);
	slice.depth = depth_of(timeline, pp_get_id(batch->col[PP_COL_STACK], row));
	if (type == PP_SLICE_CALL)
		notice_name(timeline, batch, row);
	else if (slice.depth)
		slice.node = store_stack(timeline, batch, row).node;
	describe(timeline, batch, row, &slice);
	timeline->threads.items[slice.thread].has_calls |= type == PP_SLICE_CALL;
	PP_VEC_PUSH(&timeline->slices, slice);
}

static void add_row(struct pp_tracks *timeline, const struct pp_batch *batch, size_t row)
{
	const struct pp_defs *defs = timeline->context->defs;
	const pp_id event = pp_get_id(batch->col[PP_COL_EVENT], row);
	const bool gap = pp_event_is(defs, event, PP_EVENT_GAP);
	const bool lasts = pp_has(batch->col[PP_COL_DURATION], row),
		   hit = pp_event(defs, event).format;
	const bool sampled = pp_get(batch->col[PP_COL_IP], row) &&
			     !(pp_event(defs, event).flags & PP_EVENT_EXACT);

	if (!gap && !pp_export_wants(timeline->context, event))
		return;
	if (!pp_has(batch->col[PP_COL_TIME], row) || pp_row_count(batch, row) != 1 ||
	    pp_get(batch->col[PP_COL_PATH], row) || !(gap || lasts || hit || sampled)) {
		timeline->untimed++;
		return;
	}
	timeline->timed += !gap;
	if (gap || (hit && !lasts))
		add_slice(timeline, batch, row, gap ? PP_SLICE_GAP : PP_SLICE_POINT);
	else if (!lasts)
		add_sample(timeline, batch, row);
	else if (pp_event_is(defs, event, PP_EVENT_CALLS))
		add_slice(timeline, batch, row, PP_SLICE_CALL);
	else
		add_slice(timeline, batch, row,
			  pp_event_is(defs, event, PP_EVENT_OFFCPU) ? PP_SLICE_WAIT
								    : PP_SLICE_SPAN);
}

void pp_tracks_put(struct pp_tracks *timeline, const struct pp_item *item)
{
	timeline->feed.defs = timeline->context->defs;
	timeline->feed.chosen = timeline->context->options.event;
	if (pp_item_has_rows(item, PP_TABLE_RECORDS))
		for (size_t row = 0; row < item->batch->rows; row++)
			add_row(timeline, item->batch, row);
	else
		pp_store_put(&timeline->feed, item);
	if (pp_item_ends_ids(item))
		timeline->depths.count = 0;
}

static int compare_slices(const void *left, const void *right)
{
	const struct pp_track_slice *a = left, *b = right;

	if (a->start != b->start)
		return PP_COMPARE(a->start, b->start);
	if (a->end != b->end)
		return PP_COMPARE(b->end, a->end);
	return a->depth != b->depth ? PP_COMPARE(a->depth, b->depth)
	       : a->name != b->name ? PP_COMPARE(a->name, b->name)
				    : PP_COMPARE(a->members, b->members);
}

void pp_tracks_sort_slices(struct pp_tracks *timeline)
{
	PP_VEC_SORT(&timeline->slices, compare_slices);
}

static int compare_samples(const void *left, const void *right)
{
	const struct pp_track_sample *a = left, *b = right;

	if (a->thread != b->thread)
		return PP_COMPARE(a->thread, b->thread);
	return a->time != b->time ? PP_COMPARE(a->time, b->time) : PP_COMPARE(a->node, b->node);
}

static void choose_sampled_event(struct pp_tracks *timeline)
{
	const struct pp_stored_event *events = timeline->store.events.items;
	const struct pp_track_sample *previous = NULL;
	PP_VEC(uint64_t) gaps = { 0 };

	for (size_t i = 0; i < timeline->samples.count; i++)
		if (!i || events[timeline->samples.items[i].event].order <
				  events[timeline->sampled_event].order)
			timeline->sampled_event = timeline->samples.items[i].event;
	for (size_t i = 0; i < timeline->samples.count; i++) {
		const struct pp_track_sample *sample = &timeline->samples.items[i];

		if (sample->event != timeline->sampled_event)
			continue;
		if (events[sample->event].is_time)
			PP_VEC_PUSH(&gaps, sample->period);
		else if (previous && previous->thread == sample->thread)
			PP_VEC_PUSH(&gaps, sample->time - previous->time);
		previous = sample;
	}
	PP_VEC_SORT(&gaps, pp_compare_u64);
	timeline->interval =
		gaps.count ? PP_MAX(gaps.items[(gaps.count - 1) / 2], 1) : USUAL_INTERVAL;
	PP_VEC_FREE(&gaps);
}

int pp_tracks_finish(struct pp_tracks *timeline, struct pp_error *error)
{
	struct pp_notes *notes = timeline->context->notes;

	if (!timeline->timed && !timeline->untimed)
		return pp_export_fail_empty(timeline->context, error);
	if (!timeline->timed)
		return pp_fail(
			error,
			"a timeline needs samples with a time, or records with a time and a duration; "
			"put pt-decode --calls or rec-spans before rec-export");
	if (timeline->unnamed && !timeline->named)
		return pp_fail(error, PP_EXPORT_NEEDS_NAMES);
	if (timeline->untimed)
		pp_notes_addf(
			notes, PP_LEVEL_INFO, "not-exported", timeline->untimed,
			"rows without a time and a duration of their own are not on the timeline");
	if (timeline->too_short)
		pp_notes_addf(notes, PP_LEVEL_INFO, "not-exported", timeline->too_short,
			      "calls and spans are shorter than --min-duration");
	PP_VEC_SORT(&timeline->samples, compare_samples);
	choose_sampled_event(timeline);
	return 0;
}
