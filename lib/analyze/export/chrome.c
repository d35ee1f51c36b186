/*
 * Trace Event JSON, for Perfetto, chrome://tracing and speedscope. Viewers need a track's slices to
 * nest, so one that would not goes to a further lane of its thread.
 *
 * Samples are written twice: as the format's sample events, which few viewers draw, and as slices
 * for the functions that consecutive samples have in common. Most of those end just where others
 * do, which a viewer that adds a duration in floating point would miss. So they get a begin and an
 * end.
 */
#include "analyze/export/lane_ends.h"
#include "analyze/export/tracks.h"
#include "base/escape.h"
#include "stream/fields/json.h"

#include <inttypes.h>
#include <math.h>

enum {
	FIRST_LANE_TID = 1 << 23, /* above any real tid */
	LOADABLE_SLICES = 2000000,
};

struct lane {
	int64_t tid;
	PP_VEC(const struct pp_track_slice *) open; /* outermost first */
};

struct track {
	PP_VEC(struct lane) lanes;
	struct pp_lane_ends ends;
	bool has_samples;
};

struct open_function {
	uint32_t function;
	uint64_t start;
};

struct chrome {
	struct pp_exporter exporter;
	struct pp_tracks timeline;
	PP_VEC(struct track) tracks; /* by thread */
	int64_t extra_lanes;
	bool any_event;
	PP_VEC(struct open_function) open; /* outermost first */
	PP_VEC(uint32_t) stack;            /* innermost first */
	struct pp_buf text;
};

static int put(struct pp_exporter *exporter, const struct pp_item *item, struct pp_error *error)
{
	(void)error;
	pp_tracks_put(&((struct chrome *)exporter)->timeline, item);
	return 0;
}

static uint32_t keep_text(struct chrome *chrome, const char *key, const char *value)
{
	chrome->text.size = 0;
	if (key)
		pp_json_key(&chrome->text, key);
	pp_escape_json(&chrome->text, pp_bytes_of(value));
	return pp_pool_intern(&chrome->timeline.texts, pp_buf_view(&chrome->text));
}

static void close_functions(struct chrome *chrome, size_t depth, uint32_t thread, uint64_t time)
{
	struct pp_tracks *timeline = &chrome->timeline;
	const struct pp_store *store = &timeline->store;

	while (chrome->open.count > depth) {
		const struct open_function open = chrome->open.items[--chrome->open.count];
		const struct pp_stored_function function = store->functions.items[open.function];

		if (time <= open.start ||
		    time - open.start < timeline->context->options.min_duration)
			continue;

		const uint32_t name =
			keep_text(chrome, NULL, pp_store_text(store, function.plain_name));
		const uint32_t members =
			keep_text(chrome, "dso", pp_store_text(store, function.dso));

		PP_VEC_PUSH(&timeline->slices,
			    (struct pp_track_slice){ open.start, time, thread,
						     (uint32_t)chrome->open.count, name, members,
						     .type = PP_SLICE_SAMPLED });
	}
}

static void enter_sample(struct chrome *chrome, const struct pp_track_sample *sample)
{
	const struct pp_stored_node *nodes = chrome->timeline.store.nodes.items;
	size_t depth = 0;

	for (uint32_t node = sample->node; node; node = nodes[node].parent)
		PP_VEC_PUSH(&chrome->stack, nodes[node].function);
	for (; chrome->stack.count && depth < chrome->open.count &&
	       chrome->open.items[depth].function == chrome->stack.items[chrome->stack.count - 1];
	     depth++)
		chrome->stack.count--;
	/* speedscope takes an end and a begin of one name at one time for an empty slice. */
	close_functions(chrome, depth, sample->thread, sample->time - (sample->time > 0));
	while (chrome->stack.count)
		PP_VEC_PUSH(&chrome->open,
			    (struct open_function){ chrome->stack.items[--chrome->stack.count],
						    sample->time });
}

/* A sample lasts until the next, unless that is so late that the thread must have stopped. */
static void add_sampled_slices(struct chrome *chrome)
{
	const struct pp_tracks *timeline = &chrome->timeline;
	const struct pp_track_sample *last = NULL;

	for (size_t i = 0; i <= timeline->samples.count; i++) {
		const struct pp_track_sample *sample =
			i < timeline->samples.count ? &timeline->samples.items[i] : NULL;

		if (sample && sample->event != timeline->sampled_event)
			continue;
		if (last && (!sample || sample->thread != last->thread ||
			     (sample->time - last->time) / 2 >= timeline->interval))
			close_functions(
				chrome, 0, last->thread,
				last->time + PP_MIN(timeline->interval, UINT64_MAX - last->time));
		if (sample) {
			enter_sample(chrome, sample);
			chrome->tracks.items[sample->thread].has_samples = true;
		}
		last = sample;
	}
}

/*
 * Perfetto multiplies the double by 1000 and cuts off the rest, so 129.103 would lose a nanosecond,
 * and a child could end after its parent. Such a number is raised to the next double.
 */
static void add_microseconds(struct pp_buf *out, const char *key, uint64_t nanoseconds)
{
	const double nearest = (double)nanoseconds / 1000;

	if (nearest * 1000 < (double)nanoseconds && nanoseconds < UINT64_C(1) << 52)
		pp_buf_printf(out, ",\"%s\":%.17g", key, nextafter(nearest, INFINITY));
	else
		pp_buf_printf(out, ",\"%s\":%" PRIu64 ".%03u", key, nanoseconds / 1000,
			      (unsigned int)(nanoseconds % 1000));
}

static struct pp_buf *open_event(struct chrome *chrome, char phase, uint32_t thread, int64_t tid)
{
	struct pp_sink *out = chrome->timeline.context->out;

	pp_sink_commit(out);
	pp_buf_printf(&out->buf, "%s\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%" PRId64 ",\"name\":",
		      chrome->any_event ? "," : "", phase,
		      chrome->timeline.threads.items[thread].pid, tid);
	chrome->any_event = true;
	return &out->buf;
}

static void write_event(struct chrome *chrome, char phase, const struct pp_track_slice *slice,
			int64_t tid)
{
	static const char *const categories[] = {
		"call", "span", "gap", "span", "event", "sampled"
	};
	struct pp_buf *out = open_event(chrome, phase, slice->thread, tid);

	pp_buf_bytes(out, pp_pool_get(&chrome->timeline.texts, slice->name));
	pp_buf_printf(out, ",\"cat\":\"%s\",\"args\":{", categories[slice->type]);
	pp_buf_bytes(out, pp_pool_get(&chrome->timeline.texts, slice->members));
	pp_buf_byte(out, '}');
	add_microseconds(out, "ts", phase == 'E' ? slice->end : slice->start);
	if (phase == 'i')
		pp_buf_text(out, ",\"s\":\"t\"");
	else if (phase == 'X')
		add_microseconds(out, "dur", slice->end - slice->start);
	pp_buf_byte(out, '}');
}

static void close_slices(struct chrome *chrome, struct lane *lane, uint64_t time)
{
	while (lane->open.count && lane->open.items[lane->open.count - 1]->end <= time) {
		const struct pp_track_slice *slice = lane->open.items[--lane->open.count];

		if (slice->type == PP_SLICE_SAMPLED)
			write_event(chrome, 'E', slice, lane->tid);
	}
}

static bool enter_lane(struct chrome *chrome, struct lane *lane, const struct pp_track_slice *slice)
{
	close_slices(chrome, lane, slice->start);
	if (lane->open.count && lane->open.items[lane->open.count - 1]->end < slice->end)
		return false;
	PP_VEC_PUSH(&lane->open, slice);
	return true;
}

/* Calls have the first lane to themselves, and then samples. Returns the lane's tid. */
static int64_t place_slice(struct chrome *chrome, const struct pp_track_slice *slice)
{
	const struct pp_track *thread = &chrome->timeline.threads.items[slice->thread];
	struct track *track = &chrome->tracks.items[slice->thread];
	const size_t first = slice->type == PP_SLICE_CALL || slice->type == PP_SLICE_GAP ? 0
			     : slice->type == PP_SLICE_SAMPLED
				     ? thread->has_calls
				     : (size_t)thread->has_calls + track->has_samples;

	for (size_t i = first;; i++) {
		i = pp_lane_ends_skip(&track->ends, i,
				      (struct pp_time_window){ slice->start, slice->end });
		while (track->lanes.count <= i)
			PP_VEC_PUSH(&track->lanes,
				    (struct lane){ track->lanes.count
							   ? FIRST_LANE_TID + chrome->extra_lanes++
							   : thread->tid });

		struct lane *lane = &track->lanes.items[i];
		const bool entered = enter_lane(chrome, lane, slice);

		pp_lane_ends_set(&track->ends, i, lane->open.items[lane->open.count - 1]->end);
		if (entered)
			return lane->tid;
	}
}

static char phase_of(const struct pp_track_slice *slice)
{
	if (slice->type == PP_SLICE_POINT ||
	    (slice->type == PP_SLICE_GAP && slice->start == slice->end))
		return 'i';
	return slice->type == PP_SLICE_SAMPLED ? 'B' : 'X';
}

static void write_slices(struct chrome *chrome)
{
	const struct pp_tracks *timeline = &chrome->timeline;

	for (size_t i = 0; i < timeline->slices.count && !timeline->context->out->failure; i++) {
		const struct pp_track_slice *slice = &timeline->slices.items[i];

		write_event(chrome, phase_of(slice), slice, place_slice(chrome, slice));
	}
	for (size_t i = 0; i < chrome->tracks.count; i++)
		for (size_t lane = 0; lane < chrome->tracks.items[i].lanes.count; lane++)
			close_slices(chrome, &chrome->tracks.items[i].lanes.items[lane],
				     UINT64_MAX);
}

static void write_sample(struct chrome *chrome, const struct pp_track_sample *sample)
{
	const struct pp_store *store = &chrome->timeline.store;
	struct pp_buf *out = open_event(chrome, 'P', sample->thread,
					chrome->timeline.threads.items[sample->thread].tid);

	pp_escape_json(out, pp_pool_get(&store->names, store->events.items[sample->event].name));
	pp_buf_printf(out, ",\"cat\":\"sample\",\"sf\":\"%" PRIu32 "\"", sample->node);
	add_microseconds(out, "ts", sample->time);
	pp_buf_byte(out, '}');
}

static void write_stack_frames(struct chrome *chrome)
{
	const struct pp_store *store = &chrome->timeline.store;
	struct pp_sink *out = chrome->timeline.context->out;

	pp_buf_text(&out->buf, ",\"stackFrames\":{");
	for (size_t id = 1; id < store->nodes.count; id++) {
		const struct pp_stored_node node = store->nodes.items[id];
		const struct pp_stored_function function = store->functions.items[node.function];

		pp_buf_printf(&out->buf, "%s\n\"%zu\":{\"name\":", id > 1 ? "," : "", id);
		pp_escape_json(&out->buf, pp_pool_get(&store->names, function.plain_name));
		pp_json_key(&out->buf, "category");
		pp_escape_json(&out->buf, pp_pool_get(&store->names, function.dso));
		if (node.parent)
			pp_buf_printf(&out->buf, ",\"parent\":\"%" PRIu32 "\"", node.parent);
		pp_buf_byte(&out->buf, '}');
		pp_sink_commit(out);
	}
	pp_buf_text(&out->buf, "\n}");
}

static void write_name(struct chrome *chrome, const char *what, uint32_t index, size_t lane)
{
	const struct pp_track *thread = &chrome->timeline.threads.items[index];
	struct pp_buf *out =
		open_event(chrome, 'M', index,
			   lane ? chrome->tracks.items[index].lanes.items[lane].tid : thread->tid);

	chrome->text.size = 0;
	pp_buf_bytes(&chrome->text, thread->comm
					    ? pp_pool_get(&chrome->timeline.texts, thread->comm)
					    : pp_bytes_of(PP_UNKNOWN));
	if (lane)
		pp_buf_printf(&chrome->text, " %d, lane %zu", thread->tid, lane + 1);
	pp_buf_printf(out, "\"%s_name\",\"args\":{\"name\":", what);
	pp_escape_json(out, pp_buf_view(&chrome->text));
	pp_buf_text(out, "}}");
}

static void write_names(struct chrome *chrome)
{
	for (uint32_t i = 0; i < chrome->timeline.threads.count; i++) {
		if (chrome->timeline.threads.items[i].pid == chrome->timeline.threads.items[i].tid)
			write_name(chrome, "process", i, 0);
		for (size_t lane = 0; lane < PP_MAX(chrome->tracks.items[i].lanes.count, 1); lane++)
			write_name(chrome, "thread", i, lane);
	}
}

static int finish(struct pp_exporter *exporter, struct pp_error *error)
{
	struct chrome *chrome = (struct chrome *)exporter;
	struct pp_tracks *timeline = &chrome->timeline;
	struct pp_sink *out = timeline->context->out;

	if (pp_tracks_finish(timeline, error) < 0)
		return -1;
	PP_VEC_EXTEND(&chrome->tracks, timeline->threads.count);
	add_sampled_slices(chrome);
	if (timeline->slices.count > LOADABLE_SLICES)
		pp_notes_addf(
			timeline->context->notes, PP_LEVEL_INFO, "large-timeline",
			timeline->slices.count,
			"slices may be more than a viewer can load; --min-duration keeps fewer");
	pp_tracks_sort_slices(timeline);
	pp_buf_text(&out->buf, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	write_slices(chrome);
	for (size_t i = 0; i < timeline->samples.count && !out->failure; i++)
		write_sample(chrome, &timeline->samples.items[i]);
	write_names(chrome);
	pp_buf_text(&out->buf, "\n]");
	if (timeline->samples.count)
		write_stack_frames(chrome);
	pp_buf_text(&out->buf, "}\n");
	return 0;
}

static void destroy(struct pp_exporter *exporter)
{
	struct chrome *chrome = (struct chrome *)exporter;

	for (size_t i = 0; i < chrome->tracks.count; i++) {
		struct track *track = &chrome->tracks.items[i];

		for (size_t lane = 0; lane < track->lanes.count; lane++)
			PP_VEC_FREE(&track->lanes.items[lane].open);
		PP_VEC_FREE(&track->lanes);
		pp_lane_ends_free(&track->ends);
	}
	PP_VEC_FREE(&chrome->tracks);
	PP_VEC_FREE(&chrome->open);
	PP_VEC_FREE(&chrome->stack);
	pp_tracks_deinit(&chrome->timeline);
	pp_buf_free(&chrome->text);
	free(chrome);
}

struct pp_exporter *pp_export_chrome(const struct pp_export_context *context,
				     struct pp_error *error)
{
	struct chrome *chrome = pp_alloc(1, sizeof(*chrome));

	(void)error;
	chrome->exporter = (struct pp_exporter){ put, finish, destroy };
	pp_tracks_init(&chrome->timeline, context);
	return &chrome->exporter;
}
