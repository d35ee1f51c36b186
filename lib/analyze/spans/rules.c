#include "analyze/spans/rules.h"

#include "base/parse.h"
#include "stream/registers.h"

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
	pp_pairer_copy_out(pairer, &pairer->span, 0);
	pairer->spans++;
	pairer->latest = PP_MAX(pairer->latest, end);
}

static pp_id user_ip(struct pp_pairer *pairer, const struct pp_batch *span)
{
	const uint64_t mask = pp_get(span->col[PP_COL_USER_MASK], 0);
	const struct pp_registers *registers = pp_registers_of_mask(mask);
	const int32_t pid = pp_thread(pairer->defs, pp_get_id(span->col[PP_COL_THREAD], 0)).pid;
	uint64_t address;

	if (!pp_sampled_register(mask, pp_get_list(span->col[PP_COL_USER_REGS], 0),
				 registers->of_dwarf[registers->pc], &address))
		return 0;
	return pp_history_locate(
		pairer->history, pid, pp_get(span->col[PP_COL_TIME], 0),
		(struct pp_location){ .address = address, .cpumode = PP_CPUMODE_USER });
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
