#include "spans/rules.h"

#include "base/parse.h"

/* Where perf's masks put the instruction pointer. */
enum {
	X86_IP = 8,
	ARM64_PC = 32
};

static const struct pp_span_rule no_rule,
	custom_rules[] = { { "", pp_custom_apply, false }, { "", pp_custom_apply, true } };

struct pp_pairer *pp_pairer_create(struct pp_defs *defs, const struct pp_pairing *pairing,
				   void (*send)(void *context, struct pp_batch *batch),
				   void *context)
{
	struct pp_pairer *pairer = pp_alloc(1, sizeof(*pairer));

	*pairer = (struct pp_pairer){ defs, *pairing, send, context,
				      .history = pp_history_create(defs, true) };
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
	for (size_t i = 0; i < PP_COUNT(tables); i++)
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

static void copy_out(struct pp_pairer *pairer, const struct pp_batch *batch, size_t row)
{
	while (!pp_batch_copy_row(&pairer->out, batch, row))
		pairer->send(pairer->context, &pairer->out);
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

		if (change.type == PP_CHANGE_SWITCH_IN || change.type == PP_CHANGE_SWITCH_OUT ||
		    change.type == PP_CHANGE_PREEMPT)
			PP_VEC_PUSH(&pairer->switches, change);
		else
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
			copy_out(pairer, batch, row);
		} else if (!pp_has(batch->col[PP_COL_TIME], row)) {
			pp_error_set(&pairer->mistake,
				     "the records have no time, so they cannot be paired");
		} else {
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

	catch_up(pairer, UINT64_MAX);
	pairer->send(pairer->context, &pairer->out);
	if (pp_history_has_grown(pairer->history))
		forget_history(pairer);
	return PP_MIN(time, earliest);
}

void pp_pairer_carry(struct pp_pairer *pairer, struct pp_importer *carry)
{
	forget_history(pairer);
	pp_history_carry(pairer->history, carry);
	pp_pending_carry(&pairer->pending, carry, &pairer->span);
	pairer->mappings_seen = 0;
	pairer->rules.count = 0;
}

void pp_pairer_finish(struct pp_pairer *pairer, struct pp_notes *notes)
{
	const uint64_t begins = pairer->unmatched_begins + pairer->pending.count;

	pp_span_note_unmatched(notes, begins, pairer->unmatched_ends);
	if (pairer->pending.dropped)
		pp_notes_addf(
			notes, PP_LEVEL_LOSS, "dropped-spans", pairer->pending.dropped,
			"spans were dropped, as too many were open at once; is the key right?");
	if (pairer->stackless && !pairer->has_scheduler_events)
		pp_notes_addf(
			notes, PP_LEVEL_WARNING, "offcpu-without-stacks", 0,
			"off-CPU time comes from context switches alone: it has no stacks, and \"blocked\" includes the wait for a CPU after waking; record as root for both");
	if (!pairer->spans && !begins && !pairer->unmatched_ends)
		pp_notes_addf(
			notes, PP_LEVEL_WARNING, "no-spans", 0, "there was nothing to pair: %s",
			pairer->pairing.begin
				? "no record has the event of --begin or --end; `histo --sort event` lists the events"
				: "record with --off-cpu, --lock or --kwork, or name two events with --begin and --end");
}

uint64_t pp_occurrence_field(const struct pp_occurrence *at, const char *column)
{
	const struct pp_column *found = pp_batch_find(at->batch, column);

	return found && !pp_column_spec_is_variable(&found->spec) ? pp_get(found, at->row) : 0;
}

struct pp_open_span *pp_pairer_begin(struct pp_pairer *pairer, struct pp_span_key key,
				     const struct pp_occurrence *at)
{
	pairer->unmatched_begins += pp_pending_top(&pairer->pending, key) != NULL;
	pp_pending_pop(&pairer->pending, key);
	return pp_pending_push(&pairer->pending, key, at->time, at->batch, at->row);
}

struct pp_open_span *pp_pairer_match(struct pp_pairer *pairer, struct pp_span_key key)
{
	struct pp_open_span *span = pp_pending_top(&pairer->pending, key);

	pairer->unmatched_ends += !span;
	return span;
}

struct pp_batch *pp_pairer_load(struct pp_pairer *pairer, const struct pp_open_span *span,
				bool fields)
{
	struct pp_batch *batch = &pairer->span;

	pp_row_unpack(&pairer->pending.store, pp_buf_view(&span->row), batch);
	for (size_t i = batch->column_count; !fields && i-- > 0;)
		if (pp_starts_with(batch->columns.items[i]->spec.name, PP_TRACE_FIELD_PREFIX))
			pp_batch_drop_column(batch, batch->columns.items[i]);
	return batch;
}

void pp_pairer_emit(struct pp_pairer *pairer, const char *event, uint64_t start, uint64_t end)
{
	if (end < start) {
		pp_error_set(&pairer->mistake,
			     "the records are not in time order; sort them with rec-cat --merge");
		return;
	}
	pp_span_set_times(&pairer->span, pairer->defs, event, start, end - start);
	copy_out(pairer, &pairer->span, 0);
	pairer->spans++;
	pairer->latest = PP_MAX(pairer->latest, end);
}

static pp_id user_ip(struct pp_pairer *pairer, const struct pp_batch *span)
{
	const uint64_t mask = pp_get(span->col[PP_COL_USER_MASK], 0);
	const unsigned int bit = mask >> ARM64_PC & 1 && mask & 1 << 12
					 ? ARM64_PC
					 : X86_IP; /* x86 never samples DS, its bit 12 */
	const size_t index = (size_t)__builtin_popcountll(mask & ((UINT64_C(1) << bit) - 1));
	const struct pp_list regs = pp_get_list(span->col[PP_COL_USER_REGS], 0);
	const int32_t pid = pp_thread(pairer->defs, pp_get_id(span->col[PP_COL_THREAD], 0)).pid;

	if (!regs.values || index >= regs.count)
		return 0;
	return pp_history_locate(
		pairer->history, pid, pp_get(span->col[PP_COL_TIME], 0),
		(struct pp_location){ .address = regs.values[index], .cpumode = PP_CPUMODE_USER });
}

/* A kernel thread has no such place, and keeps its kernel stack. */
void pp_pairer_keep_user_part(struct pp_pairer *pairer)
{
	struct pp_batch *span = &pairer->span;
	struct pp_stack user = { pp_get_id(span->col[PP_COL_STACK], 0),
				 pp_get_id(span->col[PP_COL_IP], 0) };

	while (user.location && pp_location(pairer->defs, user.location).cpumode != PP_CPUMODE_USER)
		user = pp_stack(pairer->defs, user.caller);
	if (!user.location)
		user = (struct pp_stack){ .location = user_ip(pairer, span) };
	if (!user.location)
		return;
	pp_batch_set(span, PP_COL_IP, user.location);
	pp_batch_set(span, PP_COL_STACK, user.caller);
}

/* The history may not have come along, so the kernel's mappings are found among the definitions. */
pp_id pp_pairer_kernel_location(struct pp_pairer *pairer, uint64_t address, enum pp_role role)
{
	struct pp_location location = { .address = address,
					.cpumode = PP_CPUMODE_KERNEL,
					.role = role };

	for (; pairer->mappings_seen + 1 < pp_defs_end(pairer->defs, PP_MAPPING);
	     pairer->mappings_seen++)
		if (pp_mapping(pairer->defs, pairer->mappings_seen + 1).pid == PP_KERNEL_PID)
			pp_history_apply(
				pairer->history,
				&(struct pp_change){ .type = PP_CHANGE_MAP,
						     .mapping = pairer->mappings_seen + 1 });
	return pp_history_locate(pairer->history, PP_KERNEL_PID, PP_NOW, location);
}
