#include "analyze/spans/rules.h"

static const struct pp_span_rule no_rule,
	custom_rules[] = { { "", pp_custom_apply, false }, { "", pp_custom_apply, true } };

struct pp_pairer *pp_pairer_create(struct pp_defs *defs, const struct pp_pairing *pairing,
				   const struct pp_meta *meta,
				   void (*send)(void *context, struct pp_batch *batch),
				   void *context)
{
	struct pp_pairer *pairer = pp_alloc(1, sizeof(*pairer));

	*pairer = (struct pp_pairer){ defs, *pairing, send, context,
				      .history = pp_history_create(defs, true) };
	pairer->has_off_cpu = *pp_meta_get(meta, PP_META_OFF_CPU);
	pairer->was_meant = !pairing->begin && (*pp_meta_get(meta, PP_META_NEEDS) ||
						*pp_meta_get(meta, PP_META_SPANS));
	pp_batch_init(&pairer->span, PP_TABLE_RECORDS);
	pp_batch_init(&pairer->out, PP_TABLE_RECORDS);
	return pairer;
}

void pp_pairer_destroy(struct pp_pairer *pairer)
{
	if (!pairer)
		return;
	PP_VEC_FREE(&pairer->rules);
	PP_VEC_FREE(&pairer->switches);
	pp_pending_free(&pairer->pending);
	pp_history_destroy(pairer->history);
	pp_batch_deinit(&pairer->span);
	pp_batch_deinit(&pairer->out);
	free(pairer);
}

static const struct pp_span_rule *find_rule(const struct pp_pairer *pairer, const char *event)
{
	static const struct pp_span_rule *const tables[] = { pp_offcpu_rules, pp_lock_rules,
							     pp_kwork_rules };

	if (pairer->pairing.begin)
		return !strcmp(event, pairer->pairing.begin) ? &custom_rules[0]
		       : !strcmp(event, pairer->pairing.end) ? &custom_rules[1]
							     : &no_rule;
	for (size_t i = pairer->has_off_cpu; i < PP_COUNT(tables); i++)
		for (const struct pp_span_rule *rule = tables[i]; rule->event; rule++)
			if (!strcmp(rule->event, event))
				return rule;
	return &no_rule;
}

static void learn_events(struct pp_pairer *pairer)
{
	while (pairer->rules.count < pp_defs_end(pairer->defs, PP_EVENT)) {
		const char *name = pp_string(
			pairer->defs, pp_event(pairer->defs, (pp_id)pairer->rules.count).name);

		pairer->has_scheduler_events |= !strcmp(name, "sched:sched_switch");
		PP_VEC_PUSH(&pairer->rules, find_rule(pairer, name));
	}
}

/* The history comes a batch ahead of the records, so its context switches wait for their turn. */
static void catch_up(struct pp_pairer *pairer, uint64_t time)
{
	while (pairer->switches_done < pairer->switches.count &&
	       pairer->switches.items[pairer->switches_done].time < time)
		pp_offcpu_apply_switch(pairer, &pairer->switches.items[pairer->switches_done++]);
	if (pairer->switches_done == pairer->switches.count)
		pairer->switches_done = pairer->switches.count = 0;
}

void pp_pairer_add_history(struct pp_pairer *pairer, const struct pp_batch *batch)
{
	learn_events(pairer);
	catch_up(pairer, UINT64_MAX);
	for (size_t row = 0; row < batch->rows && !pairer->pairing.begin; row++) {
		const struct pp_change change = pp_change_at(batch, pairer->defs, row);
		const bool is_switch = change.type == PP_CHANGE_SWITCH_IN ||
				       change.type == PP_CHANGE_SWITCH_OUT ||
				       change.type == PP_CHANGE_PREEMPT;

		pairer->end = PP_MAX(pairer->end, change.time);
		if ((is_switch || change.type == PP_CHANGE_EXIT) && !pairer->has_off_cpu)
			PP_VEC_PUSH(&pairer->switches, change);
		if (!is_switch)
			pp_history_apply(pairer->history, &change);
	}
}

int pp_pairer_add_records(struct pp_pairer *pairer, const struct pp_batch *batch,
			  struct pp_error *error)
{
	learn_events(pairer);
	for (size_t row = 0; row < batch->rows && !pp_failed(&pairer->mistake); row++) {
		const struct pp_span_rule *rule =
			pairer->rules.items[pp_get_id(batch->col[PP_COL_EVENT], row)];
		const struct pp_occurrence at = {
			.batch = batch,
			.row = row,
			.time = pp_get(batch->col[PP_COL_TIME], row),
			.thread =
				pp_thread(pairer->defs, pp_get_id(batch->col[PP_COL_THREAD], row)),
			.cpu = (uint32_t)pp_get(batch->col[PP_COL_CPU], row),
		};

		if (!rule->apply || pp_has(batch->col[PP_COL_DURATION], row)) {
			pairer->spans += pp_has(batch->col[PP_COL_DURATION], row);
			pp_pairer_copy_out(pairer, batch, row);
		} else if (!pp_has(batch->col[PP_COL_TIME], row)) {
			pp_error_set(&pairer->mistake,
				     "the records have no time, so they cannot be paired");
		} else {
			pairer->end = PP_MAX(pairer->end, at.time);
			catch_up(pairer, at.time);
			rule->apply(pairer, &at, rule->variant);
		}
	}
	return pp_failed(&pairer->mistake) ? pp_fail(error, "%s", pairer->mistake.text) : 0;
}

static void forget_history(struct pp_pairer *pairer)
{
	pp_history_forget_for_spans(pairer->history,
				    PP_MIN(pp_pending_earliest(&pairer->pending), pairer->latest));
}

uint64_t pp_pairer_flush(struct pp_pairer *pairer, uint64_t time)
{
	const uint64_t earliest = pp_pending_earliest(&pairer->pending);

	pairer->end = PP_MAX(pairer->end, time);
	catch_up(pairer, UINT64_MAX);
	pairer->send(pairer->context, &pairer->out);
	if (pp_history_has_grown(pairer->history))
		forget_history(pairer);
	return PP_MIN(time, earliest);
}

static void flush(void *pairer, bool last)
{
	(void)last;
	pp_pairer_flush(pairer, 0);
}

static void carry_ids(void *state, struct pp_importer *carry)
{
	struct pp_pairer *pairer = state;

	forget_history(pairer);
	pp_history_carry(pairer->history, carry);
	pp_pending_carry(&pairer->pending, carry, &pairer->span);
	pairer->mappings_seen = 0;
	pairer->rules.count = 0;
}

struct pp_id_holder pp_pairer_holder(struct pp_pairer *pairer)
{
	return (struct pp_id_holder){ pairer, flush, carry_ids };
}

void pp_pairer_finish(struct pp_pairer *pairer, struct pp_notes *notes)
{
	pp_offcpu_finish(pairer);
	pairer->send(pairer->context, &pairer->out);

	const uint64_t begins = pairer->unmatched_begins + pairer->pending.count;

	pp_span_note_unmatched(notes, begins, pairer->unmatched_ends);
	if (pairer->pending.dropped)
		pp_notes_addf(
			notes, PP_LEVEL_LOSS, "dropped-spans", pairer->pending.dropped,
			"spans were dropped, as too many were open at once; is the key right?");
	if (pairer->stackless && !pairer->has_scheduler_events)
		pp_span_note_stackless(notes);
	if (!pairer->spans && !begins && !pairer->unmatched_ends && !pairer->was_meant)
		pp_notes_addf(
			notes, PP_LEVEL_WARNING, "no-spans", 0, "there was nothing to pair: %s",
			pairer->pairing.begin
				? "no record has the event of --begin or --end; `histo --sort event` lists the events"
				: "record with --off-cpu, --lock or --kwork, or name two events with --begin and --end");
}
