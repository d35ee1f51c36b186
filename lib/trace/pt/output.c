#include "trace/pt/output.h"

#include "trace/pt/emulated.h"
#include "trace/pt/synth.h"

enum {
	ROWS_AT_A_TIME = 1024
};

enum {
	LATE_BRANCHES = 1024 /* that the kernel may take before it logs a sample */
};

static void add_call(void *context, const struct pp_shadow *shadow,
		     const struct pp_shadow_frame *frame, bool whole)
{
	struct pp_pt_output *output = context;
	const struct pp_pt_state state = { PP_NO_CPU, shadow->thread };
	struct pp_batch *batch = &output->records.batch;

	if (pp_pt_skips(output))
		return;
	pp_pt_record(&output->records, pp_pt_origin_of(output, &state, PP_PT_CALLS), frame->entry,
		     frame->time);
	pp_batch_set(batch, PP_COL_STACK, frame->stack);
	if (frame->time)
		pp_batch_set(batch, PP_COL_DURATION,
			     PP_MAX(shadow->time, frame->time) - frame->time);
	pp_batch_set(batch, PP_COL_FLAGS, pp_call_flags(frame, whole));
	pp_pt_record_set(&output->records, &pp_instructions_column,
			 shadow->instructions - frame->instructions);
}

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
		       const struct pp_pt_params *params, struct pp_image *image)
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
		.image = image,
		.clock = itrace->timeless     ? (struct pp_pt_params){ 0 }
			 : itrace->trace_time ? (struct pp_pt_params){ .time_mult = 1 }
					      : *params,
		.flow = !itrace->selects && !options->calls && !itrace->add_callchain &&
			!itrace->add_branch_stack,
		.stacks = options->stacks || options->calls || itrace->callchain ||
			  itrace->add_callchain,
		.period = period_of(itrace, params),
		.contexts = { .shadows = { host->defs, pp_functions_create(image, host->defs),
					   .ended = options->calls ? add_call : NULL,
					   .context = output },
			      .ring_size = branches ? floor_power_of_2(2 * branches - 1) : 0 },
	};
	pp_pt_records_init(&output->records, host);
}

static void forget_ids(struct pp_pt_output *output)
{
	memset(output->events, 0, sizeof(output->events));
	output->nowhere = 0;
	PP_VEC_FREE(&output->path_infos);
	PP_VEC_FREE(&output->taken);
	PP_VEC_FREE(&output->emulating);
}

void pp_pt_output_deinit(struct pp_pt_output *output)
{
	forget_ids(output);
	pp_pt_records_deinit(&output->records);
	pp_path_sums_free(&output->sums);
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
		pp_thread_contexts_finish(&output->contexts);
	pp_pt_records_flush(&output->records);
	if (output->host->options->counts)
		pp_pt_sums_send(
			&output->sums, output->host,
			pp_pt_define_event(output,
					   walked ? PP_PT_FLOW : PP_PT_EVENTS + PP_PT_ON_ADDRESS),
			walked ? PP_COL_PATH : PP_COL_IP);
}

/* Adds the span's first row to the flow, less as much of it as is still to be skipped. */
static void add_flow_row(struct pp_pt_output *output, struct pp_pt_state *state,
			 struct pp_pt_rows span, pp_id to)
{
	const pp_id path = span.paths[span.first];
	uint64_t *skip = output->host->skip;
	const uint64_t length = pp_path(output->host->defs, path).length,
		       first = PP_MIN(*skip, length);
	const pp_id stack = pp_shadow_stack(&state->context->shadow);

	*skip -= first;
	if (first == length)
		return;
	if (output->host->options->counts && !first) {
		pp_path_sums_add(&output->sums, pp_pt_sums_context(state->thread, state->cpu),
				 stack, path, 1);
		return;
	}
	pp_pt_record_paths(&output->records, pp_pt_origin_of(output, state, PP_PT_FLOW),
			   &output->clock, &span, 1, NULL);
	if (first)
		pp_batch_set(&output->records.batch, PP_COL_FIRST, first);
	if (to)
		pp_batch_set(&output->records.batch, PP_COL_TO, to);
	if (output->stacks)
		pp_batch_set(&output->records.batch, PP_COL_STACK, stack);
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

/* The hot loop of --stacks. It takes some of the rows that another follows. */
static void add_stacked_rows(struct pp_pt_output *output, struct pp_pt_state *state,
			     struct pp_pt_rows *span)
{
	const pp_id *paths = span->paths + span->first;
	const size_t count = PP_MIN(span->end - span->first - 1, ROWS_AT_A_TIME);
	struct pp_shadow *shadow = &state->context->shadow;
	struct pp_pt_path_info info = pp_pt_path_info(output, paths[0]);
	pp_id stack = pp_shadow_stack(shadow);
	uint64_t stacks[ROWS_AT_A_TIME];

	for (size_t i = 0; i < count; i++) {
		const struct pp_pt_path_info next = pp_pt_path_info(output, paths[i + 1]);

		stacks[i] = stack;
		if (pp_shadow_follows(info.last_kind)) {
			pp_shadow_run(&output->contexts.shadows, shadow,
				      pp_path(output->host->defs, paths[i]), next.start);
			stack = pp_shadow_stack(shadow);
		} else {
			shadow->instructions += info.length;
		}
		info = next;
	}
	pp_pt_record_paths(&output->records, pp_pt_origin_of(output, state, PP_PT_FLOW),
			   &output->clock, span, count, stacks);
}

/* Where the row before `row` led. */
static struct pp_pt_successor successor_before(const struct pp_pt_output *output,
					       struct pp_pt_rows span, size_t row,
					       struct pp_pt_successor last)
{
	if (row == span.end)
		return last;
	return (struct pp_pt_successor){
		pp_path(output->host->defs, span.paths[row]).insns[0].location
	};
}

static void add_flow(struct pp_pt_output *output, struct pp_pt_state *state, struct pp_pt_rows span,
		     struct pp_pt_successor successor)
{
	if (!output->stacks)
		skip_rows(output, &span);
	while (span.first < span.end && (output->stacks || *output->host->skip)) {
		if (span.first + 1 < span.end && !*output->host->skip &&
		    !output->host->options->counts) {
			add_stacked_rows(output, state, &span);
			continue;
		}

		const struct pp_pt_successor next =
			successor_before(output, span, span.first + 1, successor);

		add_flow_row(output, state, span, next.breaks ? next.to : 0);
		if (output->stacks)
			pp_pt_follow_stack(output, state, span.paths[span.first], next.to);
		pp_pt_rows_advance(&span, 1);
	}
	if (output->host->options->counts) {
		pp_path_sums_add_ids(&output->sums, pp_pt_sums_context(state->thread, state->cpu),
				     span.paths + span.first, span.end - span.first);
	} else if (span.first < span.end) {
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
				 successor_before(output, span, span.first, successor));
	}
}

static void add_rows(struct pp_pt_output *output, struct pp_pt_state *state, struct pp_pt_rows span,
		     struct pp_pt_successor successor)
{
	if (output->flow)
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
			 successor_before(output, span, end, successor));
		pp_pt_rows_advance(&span, end - 1 - span.first);
		pp_pt_add_emulated(output, state, span);
		pp_pt_rows_advance(&span, 1);
	}
	if (span.first < span.end)
		add_rows(output, state, span, successor);
}
