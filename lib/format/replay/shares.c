#include "format/replay/shares.h"

#define SHARE_NOTED 0.97

enum {
	EVENTS_NAMED = 8,
	/* A sample's two clocks are read a little apart, but going to another CPU and back takes
	 * longer. */
	SLACK_NS = 1000,
	GAPS_LEAST = 4, /* fewer may be chance */
};

/* What the maps hold. */
enum {
	TIME,
	ENABLED,
	RUNNING,
	GAPS,
};

void pp_shares_add(struct pp_shares *shares, struct pp_bytes event, double share)
{
	shares->starved |= share <= 0;
	if (share < SHARE_NOTED && shares->count++ < EVENTS_NAMED)
		pp_buf_printf(&shares->text, "%s%.*s %.0f%%", shares->text.size ? ", " : "",
			      (int)event.size, (const char *)event.data, 100 * share);
}

void pp_shares_finish(struct pp_shares *shares, struct pp_notes *notes)
{
	if (shares->count)
		pp_notes_addf(
			notes, shares->starved ? PP_LEVEL_LOSS : PP_LEVEL_WARNING, "multiplexed", 0,
			"events had a counter for only part of the time, and their totals are that much too low: %s%s; record fewer at once",
			pp_buf_c_string(&shares->text),
			shares->count > EVENTS_NAMED ? " and more" : "");
	pp_buf_free(&shares->text);
	*shares = (struct pp_shares){ 0 };
}

void pp_sampled_times_free(struct pp_sampled_times *times)
{
	pp_map_free(&times->last);
	pp_map_free(&times->sums);
}

/* Keeps `now`, and returns how much it has grown; 0 if it is the first, or has shrunk. */
static uint64_t advance(struct pp_sampled_times *times, uint64_t id, uint64_t which, uint64_t now)
{
	uint64_t *last = pp_map_at(&times->last, id, which);
	const uint64_t growth = *last && now > *last ? now - *last : 0;

	*last = now;
	return growth;
}

void pp_sampled_times_add(struct pp_sampled_times *times, const struct pp_perf_event *event,
			  uint64_t id, const struct pp_sample *sample)
{
	const uint64_t passed = advance(times, id, TIME, sample->who.time),
		       enabled = advance(times, id, ENABLED, sample->time_enabled),
		       running = advance(times, id, RUNNING, sample->time_running);

	if (!passed || !running || PP_MAX(passed, enabled) - PP_MIN(passed, enabled) > SLACK_NS)
		return;
	*pp_map_at(&times->sums, event->index, ENABLED) += enabled;
	*pp_map_at(&times->sums, event->index, RUNNING) += running;
	*pp_map_at(&times->sums, event->index, GAPS) += running + SLACK_NS < enabled;
}

void pp_sampled_times_finish(struct pp_sampled_times *times, const struct pp_perf_events *events,
			     struct pp_notes *notes)
{
	struct pp_shares shares = { 0 };

	for (size_t i = 0; times->sums.entries.count && i < events->list.count; i++) {
		const struct pp_perf_event *event = events->list.items[i];
		const uint64_t enabled = pp_map_get(&times->sums, i, ENABLED);
		struct pp_buf name = { 0 };

		if (!enabled || pp_map_get(&times->sums, i, GAPS) < GAPS_LEAST)
			continue;
		if (event->name)
			pp_buf_text(&name, event->name);
		else
			pp_attr_name(&name, &event->attr);
		pp_shares_add(&shares, pp_buf_view(&name),
			      (double)pp_map_get(&times->sums, i, RUNNING) / (double)enabled);
		pp_buf_free(&name);
	}
	pp_shares_finish(&shares, notes);
	pp_sampled_times_free(times);
}
