#include "trace/pt/output.h"

#include "trace/pt/emulated.h"
#include "trace/pt/stacks.h"
#include "trace/pt/synth.h"

enum {
	ROWS_AT_A_TIME = 1024
};

enum {
	LATE_BRANCHES = 1024 /* that the kernel may take before it logs a sample */
};

static uint64_t floor_power_of_2(uint64_t value)
{
	return UINT64_C(1) << (63 - __builtin_clzll(value | 1));
}

/* As in perf, a period of time is rounded down to a power of 2 ticks. */
static uint64_t period_of(const struct pp_itrace *itrace, const struct pp_pt_params *params)
{
	if (!itrace->instructions && !itrace->cycles)
		return 0;
	if (itrace->unit == PP_PERIOD_INSTRUCTIONS)
		return PP_MAX(itrace->period, 1);

	const bool convert = itrace->unit == PP_PERIOD_NANOSECONDS && params->time_mult;

	return floor_power_of_2(convert ? pp_pt_ticks_in(params, itrace->period) : itrace->period);
}

void pp_pt_output_init(struct pp_pt_output *output, const struct pp_trace_host *host,
		       const struct pp_pt_params *params, const struct pp_pt_code *code)
{
	const struct pp_trace_options *options = host->options;
	const struct pp_itrace *itrace = &options->itrace;
	const uint32_t late = params->user_only ? 1 : LATE_BRANCHES;
	const uint32_t branches =
		PP_MAX(itrace->branch_stack,
		       itrace->add_branch_stack + (itrace->add_branch_stack ? late : 0));

	*output = (struct pp_pt_output){
		host,
		itrace,
		params,
		.image = code->image,
		.clock = itrace->timeless     ? (struct pp_pt_params){ 0 }
			 : itrace->trace_time ? (struct pp_pt_params){ .time_mult = 1 }
					      : *params,
		.flow = !itrace->selects && !options->calls && !itrace->add_callchain &&
			!itrace->add_branch_stack,
		.stacks = options->stacks || options->calls || options->call_graph ||
			  itrace->callchain || itrace->add_callchain,
		.period = period_of(itrace, params),
		.joins = &code->joins,
		.contexts.ring_size = branches ? floor_power_of_2(2 * branches - 1) : 0,
	};
	pp_thread_contexts_init(&output->contexts, host, code->image, pp_pt_add_call, output);
	output->graph = (struct pp_call_graph){ host, output->contexts.shadows.functions };
	pp_pt_records_init(&output->records, host);
}

static void forget_ids(struct pp_pt_output *output)
{
	memset(output->events, 0, sizeof(output->events));
	output->nowhere = 0;
	PP_VEC_FREE(&output->path_infos);
	PP_VEC_FREE(&output->path_ends);
	PP_VEC_FREE(&output->edge_guesses);
	pp_pt_stack_sums_free(&output->stack_sums);
	PP_VEC_FREE(&output->taken);
	PP_VEC_FREE(&output->emulating);
}

void pp_pt_output_deinit(struct pp_pt_output *output)
{
	forget_ids(output);
	pp_pt_records_deinit(&output->records);
	pp_path_sums_free(&output->sums);
	pp_call_graph_free(&output->graph);
	pp_thread_contexts_free(&output->contexts);
}

void pp_pt_output_carry(struct pp_pt_output *output, struct pp_importer *carry)
{
	forget_ids(output);
	pp_thread_contexts_carry(&output->contexts, carry);
}

void pp_pt_output_flush(struct pp_pt_output *output, bool last)
{
	const bool walked = output->detail == PP_PT_EVERY_INSTRUCTION;

	if (last)
		pp_thread_contexts_finish(&output->contexts, output->host->notes);
	pp_pt_records_flush(&output->records);
	if (!output->host->options->counts)
		return;

	const pp_id event =
		pp_pt_define_event(output, walked ? PP_PT_FLOW : PP_PT_EVENTS + PP_PT_ON_ADDRESS);

	pp_call_graph_send(&output->graph, event);
	if (output->stack_sums.overflowed)
		pp_pt_stack_sums_send(&output->stack_sums, output->host, event);
	pp_pt_stack_sums_move(&output->stack_sums, &output->sums);
	pp_pt_sums_send(&output->sums, output->joins, output->host, event,
			walked ? PP_COL_PATH : PP_COL_IP);
}

/* Drops the rows that are skipped whole. */
static void skip_rows(struct pp_pt_output *output, struct pp_pt_rows *span)
{
	uint64_t skip = *output->host->skip;
	size_t row = span->first;

	for (; skip && row < span->end; row++) {
		const size_t length = pp_path(output->host->defs, span->paths[row]).length;

		if (length > skip)
			break;
		skip -= length;
	}
	*output->host->skip = skip;
	pp_pt_rows_advance(span, row - span->first);
}

static void add_flow(struct pp_pt_output *output, struct pp_pt_state *state, struct pp_pt_rows span,
		     struct pp_pt_successor successor)
{
	skip_rows(output, &span);
	if (span.first == span.end)
		return;
	if (*output->host->skip) {
		pp_pt_record_paths(&output->records, pp_pt_origin_of(output, state, PP_PT_FLOW),
				   &output->clock, &span, 1, NULL);
		pp_batch_set(&output->records.batch, PP_COL_FIRST, *output->host->skip);
		*output->host->skip = 0;
	}
	if (output->host->options->counts) {
		pp_path_sums_add_ids(&output->sums, pp_pt_sums_context(state->thread, state->cpu),
				     span.paths + span.first, span.end - span.first);
	} else {
		pp_pt_record_paths(&output->records, pp_pt_origin_of(output, state, PP_PT_FLOW),
				   &output->clock, &span, span.end - span.first, NULL);
		if (successor.breaks && successor.to)
			pp_batch_set(&output->records.batch, PP_COL_TO, successor.to);
	}
}

static void synthesize(struct pp_pt_output *output, struct pp_pt_state *state,
		       struct pp_pt_rows span, struct pp_pt_successor successor)
{
	struct pp_pt_row rows[ROWS_AT_A_TIME];

	while (span.first < span.end) {
		const size_t count = PP_MIN(span.end - span.first, ROWS_AT_A_TIME);

		for (size_t i = 0; i < count; i++, pp_pt_rows_advance(&span, 1))
			rows[i] = (struct pp_pt_row){ span.paths[span.first], span.tick->cycles,
						      span.tick->tsc };
		pp_pt_synth_rows(output, state, rows, count,
				 pp_pt_successor_before(output, span, span.first, successor));
	}
}

static void add_rows(struct pp_pt_output *output, struct pp_pt_state *state, struct pp_pt_rows span,
		     struct pp_pt_successor successor)
{
	if (output->stacks)
		pp_pt_update_muting(output, state,
				    pp_pt_successor_before(output, span, span.first, successor).to);
	if (output->stacks && (output->flow || (output->untimely && !output->host->options->calls)))
		pp_pt_add_stacked_flow(output, state, span, successor);
	else if (output->flow)
		add_flow(output, state, span, successor);
	else if (output->period || output->itrace->branches || output->stacks ||
		 output->contexts.ring_size)
		synthesize(output, state, span, successor);
}

void pp_pt_output_rows(struct pp_pt_output *output, struct pp_pt_state *state,
		       struct pp_pt_rows span, struct pp_pt_successor successor)
{
	for (size_t end;
	     output->itrace->ptwrites && (end = pp_pt_follow_emulation(output, state, span));) {
		add_rows(output, state,
			 (struct pp_pt_rows){ span.paths, span.first, end, span.tick },
			 pp_pt_successor_before(output, span, end, successor));
		pp_pt_rows_advance(&span, end - 1 - span.first);
		pp_pt_add_emulated(output, state, span);
		pp_pt_rows_advance(&span, 1);
	}
	if (span.first < span.end)
		add_rows(output, state, span, successor);
}
