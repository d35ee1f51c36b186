#include "format/replay/replay.h"

#include "base/order.h"
#include "format/replay/plain.h"
#include "stream/trace.h"

enum {
	ORDER_MEMORY = 48 << 20,
	BATCH_ROWS = PP_BATCH_ROWS / 2, /* leaves room for the rows of any one group read */
	/*
	 * What happened before some trace was collected may be read in the next pass, from another
	 * CPU's buffer, and is released by the pass after that.
	 */
	TRACE_DELAY_ROUNDS = 3,
};

/* In the tag of a queued record, beside the index of its event. */
#define PLAIN (UINT32_C(1) << 31)

struct pp_replay {
	struct pp_translator translator;
	struct pp_order *order;
	struct pp_trace_queue queue;
	struct pp_batch trace;

	uint64_t limit, watermark, rounds;
	bool releasing;  /* a round's items are being given */
	bool flush;      /* and nothing is to be kept back */
	bool sending;    /* the batches are being given */
	bool unsurveyed; /* the events must be looked at before the next record */
	size_t defs_base;
	unsigned int looks; /* at whether the definitions are stale, since the last reset */
	uint64_t noted_lost, late;

	struct pp_batch *given; /* to be cleared at the next call */
	size_t notes_given;
};

struct pp_replay *pp_replay_create(const struct pp_replay_config *config)
{
	struct pp_replay *replay = pp_alloc(1, sizeof(*replay));

	replay->translator.config = *config;
	replay->translator.share_history = config->share_history;
	replay->translator.history = pp_history_create(config->defs, false);
	pp_batch_init(&replay->translator.records, PP_TABLE_RECORDS);
	pp_batch_init(&replay->translator.changes, PP_TABLE_HISTORY);
	pp_batch_init(&replay->trace, PP_TABLE_TRACE);
	replay->translator.locator =
		pp_sample_locator_create(config->defs, replay->translator.history,
					 &replay->translator.records, config->may_use_thread);
	replay->order = pp_order_create(ORDER_MEMORY);
	pp_trace_queue_init(&replay->queue);
	replay->unsurveyed = true;
	return replay;
}

void pp_replay_destroy(struct pp_replay *replay)
{
	if (!replay)
		return;

	struct pp_translator *translator = &replay->translator;

	pp_sample_locator_destroy(translator->locator);
	pp_history_destroy(translator->history);
	pp_batch_deinit(&translator->records);
	pp_batch_deinit(&translator->changes);
	pp_notes_free(&translator->notes);
	pp_map_free(&translator->counter_values);
	pp_map_free(&translator->cgroups);
	pp_sampled_times_free(&translator->times);
	pp_deferred_free(&translator->deferred);
	pp_pool_free(&translator->cgroup_paths);
	pp_batch_deinit(&replay->trace);
	pp_order_destroy(replay->order);
	pp_trace_queue_deinit(&replay->queue);
	free(replay);
}

int pp_replay_push(struct pp_replay *replay, struct pp_bytes bytes, struct pp_error *error)
{
	const struct pp_perf_events *events = replay->translator.config.events;
	const struct pp_record record = pp_record_open(bytes, events->big_endian);
	const struct pp_perf_event *event =
		events->list.count ? pp_record_event(events, &record) : NULL;

	if (!event) {
		replay->translator.totals.malformed++;
		return 0;
	}

	if (pp_deferred_push(&replay->translator.deferred, &event->attr, record))
		return 0;

	/* Where only samples have times, sorting would part them from their mappings. */
	const uint64_t time = event->attr.flags & PP_ATTR_SAMPLE_ID_ALL
				      ? pp_record_time(&record, &event->attr)
				      : 0;

	replay->translator.latest = PP_MAX(replay->translator.latest, time);
	replay->late += record.type == PERF_RECORD_SAMPLE && time && time < replay->limit;
	return pp_order_push(replay->order, &(struct pp_order_entry){ time, event->index, bytes },
			     error);
}

int pp_replay_push_samples(struct pp_replay *replay, struct pp_bytes records, size_t *taken,
			   struct pp_error *error)
{
	struct pp_translator *translator = &replay->translator;
	const struct pp_perf_events *events = translator->config.events;
	const bool with_chains = !(translator->config.unwanted & PP_COL_BIT(PP_COL_STACK));
	const struct pp_perf_event *event = NULL;
	struct pp_plain_layout layout = { 0 };

	for (*taken = 0; events->list.count && records.size - *taken >= PP_RECORD_HEAD_SIZE;) {
		const uint8_t *at = records.data + *taken;
		const struct pp_bytes bytes = { at, pp_load_le32(at + 4) >> 16 };

		if (pp_load_le32(at) != PERF_RECORD_SAMPLE || bytes.size > records.size - *taken)
			break;
		if (!event || events->list.count > 1) {
			const struct pp_record record = pp_record_open(bytes, false);
			const struct pp_perf_event *own = pp_record_event(events, &record);

			if (!own || (own != event && !pp_plain_layout_of(translator, own, &layout)))
				break;
			event = own;
		}

		const size_t size = pp_plain_size(&layout, bytes, with_chains);

		if (!size)
			break;

		const uint64_t time = pp_load_le64(at + layout.ip + PP_PLAIN_TIME);

		translator->latest = PP_MAX(translator->latest, time);
		replay->late += time && time < replay->limit;
		if (pp_order_push(
			    replay->order,
			    &(struct pp_order_entry){ time, event->index | PLAIN, { at, size } },
			    error) < 0)
			return -1;
		*taken += bytes.size;
	}
	return 0;
}

int pp_replay_push_trace(struct pp_replay *replay, const struct pp_aux *aux, struct pp_bytes bytes,
			 struct pp_error *error)
{
	return pp_trace_queue_add_copy(&replay->queue, aux, replay->rounds + TRACE_DELAY_ROUNDS,
				       bytes, error);
}

void pp_replay_push_trace_at(struct pp_replay *replay, const struct pp_aux *aux, int fd,
			     uint64_t position, uint64_t size)
{
	pp_trace_queue_add(&replay->queue,
			   &(struct pp_queued_chunk){ *aux, replay->rounds + TRACE_DELAY_ROUNDS, fd,
						      position, size });
}

void pp_replay_count_lost(struct pp_replay *replay, uint64_t count)
{
	replay->translator.counted_lost += count;
}

uint64_t pp_replay_latest(const struct pp_replay *replay)
{
	return replay->translator.latest;
}

void pp_replay_round(struct pp_replay *replay, uint64_t limit, bool flush)
{
	limit = pp_deferred_limit(&replay->translator.deferred, replay->limit, limit);
	replay->limit = PP_MAX(replay->limit, limit);
	replay->rounds++;
	replay->releasing = true;
	replay->flush = flush || pp_trace_queue_is_due(&replay->queue, replay->rounds);
}

void pp_replay_finish(struct pp_replay *replay)
{
	replay->rounds += TRACE_DELAY_ROUNDS;
	pp_replay_round(replay, UINT64_MAX, true);
	if (replay->late)
		pp_notes_addf(&replay->translator.notes, PP_LEVEL_INFO, "out-of-order",
			      replay->late, "samples arrived too late to be put in time order");
}

struct pp_notes *pp_replay_notes(struct pp_replay *replay)
{
	return &replay->translator.notes;
}

struct pp_history *pp_replay_history(struct pp_replay *replay)
{
	return replay->translator.history;
}

struct pp_replay_totals pp_replay_totals(const struct pp_replay *replay)
{
	struct pp_replay_totals totals = replay->translator.totals;

	totals.lost = PP_MAX(totals.lost, replay->translator.counted_lost);
	return totals;
}

/* Defines every event, even one without samples, and sees whether any needs the history. */
static void survey_events(struct pp_replay *replay)
{
	struct pp_translator *translator = &replay->translator;
	const struct pp_perf_events *events = translator->config.events;

	pp_sample_locator_pause(translator->locator);
	for (size_t i = 0; i < events->list.count; i++) {
		struct pp_perf_event *event = events->list.items[i];

		if (!event->hidden)
			pp_perf_event_define(event, translator->config.defs);
		if (event->trace || event->attr.sample_type & PERF_SAMPLE_REGS_USER ||
		    event->attr.flags & PP_ATTR_CONTEXT_SWITCH)
			translator->share_history = true;
	}
	replay->defs_base = pp_defs_memory(translator->config.defs);
	replay->unsurveyed = false;
}

/* False if the records batch must be sent first. */
static bool translate_record(struct pp_translator *translator, struct pp_perf_event *event,
			     struct pp_bytes bytes)
{
	const struct pp_record record =
		pp_record_open(bytes, translator->config.events->big_endian);

	pp_sample_locator_pause(translator->locator);
	if (record.type == PERF_RECORD_SAMPLE)
		return pp_translate_sample(translator, event, &record);
	pp_translate_sideband(translator, event, record);
	return true;
}

/* Returns 1 if it stopped for a full batch, 0 if nothing more is released, or -1. */
static int translate_released(struct pp_replay *replay, struct pp_error *error)
{
	struct pp_translator *translator = &replay->translator;
	const struct pp_perf_events *events = translator->config.events;
	const struct pp_perf_event *laid_out = NULL;
	struct pp_plain_layout layout = { 0 };
	struct pp_order_entry entry;

	while (pp_order_peek(replay->order, replay->limit, &entry)) {
		struct pp_perf_event *event = events->list.items[entry.tag & ~PLAIN];

		if (replay->unsurveyed)
			survey_events(replay);
		if (translator->records.rows >= BATCH_ROWS ||
		    pp_batch_is_full(&translator->records) ||
		    pp_batch_is_full(&translator->changes))
			return 1;
		if (entry.tag & PLAIN && event != laid_out) {
			pp_plain_layout_of(translator, event, &layout);
			laid_out = event;
		}
		if (entry.tag & PLAIN)
			pp_translate_plain(translator, event, &layout, entry.bytes);
		else if (!translate_record(translator, event, entry.bytes))
			return 1;
		if (pp_order_pop(replay->order, error) < 0)
			return -1;
	}
	return 0;
}

static int give_batch(struct pp_replay *replay, struct pp_batch *batch, struct pp_item *item)
{
	*item = (struct pp_item){ .type = PP_ITEM_ROWS, .batch = batch };
	replay->given = batch;
	return 1;
}

static int give_reset(struct pp_replay *replay, struct pp_item *item)
{
	struct pp_translator *translator = &replay->translator;
	const struct pp_perf_events *events = translator->config.events;

	pp_history_forget(translator->history, PP_MIN(replay->limit, replay->watermark));
	pp_history_carry(translator->history, translator->config.carry);
	pp_sample_locator_forget(translator->locator);
	for (size_t i = 0; i < events->list.count; i++)
		events->list.items[i]->id = 0;
	replay->unsurveyed = true;
	replay->looks = 0;
	*item = (struct pp_item){ .type = PP_ITEM_RESET, .carry = translator->config.carry };
	return 1;
}

/* It looks for stale definitions each time that they have doubled. */
static bool is_due_for_reset(struct pp_replay *replay)
{
	const struct pp_replay_config *config = &replay->translator.config;
	struct pp_history *history = replay->translator.history;

	if (pp_defs_have_outgrown(config->defs, replay->defs_base, config->defs_limit))
		return true;
	if (!config->stale_defs_limit ||
	    !pp_defs_have_outgrown(config->defs, replay->defs_base,
				   config->stale_defs_limit << replay->looks))
		return false;
	replay->looks++;
	pp_sample_locator_flush(replay->translator.locator);
	pp_history_forget(history, PP_MIN(replay->limit, replay->watermark));
	return pp_history_defs_are_stale(history);
}

/* History goes first: whoever reads a row has seen all that led up to it. */
static int give_rows(struct pp_replay *replay, struct pp_item *item)
{
	struct pp_translator *translator = &replay->translator;

	if (translator->changes.rows)
		return give_batch(replay, &translator->changes, item);
	if (translator->records.rows)
		return give_batch(replay, &translator->records, item);
	replay->sending = false;
	if (!replay->unsurveyed && is_due_for_reset(replay))
		return give_reset(replay, item);
	return 0;
}

static int give_trace(struct pp_replay *replay, struct pp_item *item, struct pp_error *error)
{
	struct pp_translator *translator = &replay->translator;
	struct pp_aux aux;

	if (replay->unsurveyed)
		survey_events(replay);

	const size_t size = pp_trace_queue_peek(&replay->queue, &aux);
	const bool per_thread = aux.cpu == PP_NO_CPU && aux.tid != -1;
	const struct pp_trace_chunk chunk = {
		.event = pp_perf_event_define(aux.event, translator->config.defs),
		.thread = per_thread ? pp_history_thread(translator->history, -1, aux.tid, PP_NOW)
				     : 0,
		.buffer = aux.buffer,
		.cpu = aux.cpu,
		.offset = aux.offset,
		.reference = aux.reference,
		.continued = aux.continued,
		.bytes.size = size,
	};

	if (pp_trace_queue_take(&replay->queue, pp_trace_chunk_reserve(&replay->trace, &chunk),
				error) < 0) {
		pp_batch_clear(&replay->trace);
		return -1;
	}
	replay->sending = true; /* so that a reset can follow */
	return give_batch(replay, &replay->trace, item);
}

static int give_note(struct pp_replay *replay, struct pp_item *item)
{
	struct pp_notes *notes = &replay->translator.notes;
	const uint64_t lost = pp_replay_totals(replay).lost;

	if (replay->limit == UINT64_MAX)
		pp_sampled_times_finish(&replay->translator.times, replay->translator.config.events,
					notes);
	if (lost > replay->noted_lost)
		pp_notes_addf(
			notes, PP_LEVEL_LOSS, "lost-samples", lost - replay->noted_lost,
			"samples or other records were lost while recording; use a lower frequency or larger buffers");
	replay->noted_lost = lost;
	if (replay->notes_given < notes->list.count) {
		*item = (struct pp_item){ .type = PP_ITEM_NOTE,
					  .note = notes->list.items[replay->notes_given++],
					  .local = true };
		return 1;
	}
	pp_notes_free(notes);
	replay->notes_given = 0;
	return 0;
}

static int give_watermark(struct pp_replay *replay, struct pp_item *item)
{
	if (replay->limit == UINT64_MAX)
		return 0;
	replay->watermark = replay->limit;
	*item = (struct pp_item){ .type = PP_ITEM_WATERMARK, .time = replay->limit };
	return 1;
}

int pp_replay_next(struct pp_replay *replay, struct pp_item *item, struct pp_error *error)
{
	struct pp_translator *translator = &replay->translator;

	if (replay->given)
		pp_batch_clear(replay->given);
	replay->given = NULL;
	while (replay->releasing) {
		if (replay->sending && give_rows(replay, item))
			return 1;

		const int full = translate_released(replay, error);

		if (!translator->config.may_use_thread)
			pp_sample_locator_flush(translator->locator);
		else if (full || replay->flush)
			pp_sample_locator_finish(translator->locator);
		if (full < 0)
			return -1;
		replay->sending = full || (replay->flush &&
					   (translator->records.rows || translator->changes.rows));
		if (full)
			replay->flush =
				true; /* so that watermarks and notes keep pace with the rows */
		if (replay->sending)
			continue;
		if (replay->flush && pp_trace_queue_is_due(&replay->queue, replay->rounds))
			return give_trace(replay, item, error);
		if (replay->flush && give_note(replay, item))
			return 1;
		replay->releasing = false;
		return replay->flush && give_watermark(replay, item);
	}
	return 0;
}
