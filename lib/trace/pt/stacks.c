#include "trace/pt/stacks.h"

enum {
	ROWS_AT_A_TIME = 2048,
	LOOKAHEAD = 12,
};

/* A call that overlaps the window of time is given whole. */
static bool is_wanted(const struct pp_pt_output *output, const struct pp_shadow *shadow,
		      const struct pp_shadow_frame *frame)
{
	const struct pp_time_window window = output->host->options->time;
	const struct pp_thread_context *context = (const struct pp_thread_context *)shadow;

	return (!output->contexts.inside || (shadow->watched && context->inside.wanted)) &&
	       (output->itrace->timeless
			? !output->untimely
			: frame->time <= window.end && shadow->time >= window.start);
}

void pp_pt_add_call(void *context, const struct pp_shadow *shadow,
		    const struct pp_shadow_frame *frame, bool whole)
{
	struct pp_pt_output *output = context;
	const struct pp_pt_state state = { PP_NO_CPU, shadow->thread };
	struct pp_batch *batch = &output->records.batch;

	if (!is_wanted(output, shadow, frame))
		return;
	if (*output->host->skip) {
		--*output->host->skip;
		return;
	}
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

void pp_pt_update_muting(struct pp_pt_output *output, struct pp_pt_state *state, pp_id next)
{
	struct pp_thread_context *context = state->context;
	struct pp_inside *inside = output->contexts.inside;

	if (inside && !context->shadow.watched) {
		const struct pp_code_point point =
			pp_code_point_at(&output->contexts.shadows, next);

		pp_inside_update(inside, &context->inside, &context->shadow, context->tid, &point);
	}
	output->muted = output->untimely || (inside && !context->inside.wanted);
}

PP_COLD static void learn_ends(struct pp_pt_output *output, pp_id id)
{
	const struct pp_path path = pp_path(output->host->defs, id);
	const struct pp_insn last = path.insns[path.length - 1];

	output->path_ends.items[id] = (struct pp_path_ends){
		pp_code_point_at(&output->contexts.shadows, path.insns[0].location),
		pp_location(output->host->defs, last.location).address + last.size,
		.length = (uint16_t)path.length,
		.last_kind = last.kind,
		.first_size = path.insns[0].size,
	};
}

static inline void make_room(struct pp_pt_output *output)
{
	const size_t end = pp_defs_end(output->host->defs, PP_PATH);

	if (PP_UNLIKELY(output->path_ends.count < end)) {
		PP_VEC_EXTEND(&output->path_ends, end);
		PP_VEC_EXTEND(&output->edge_guesses, end);
	}
}

static inline struct pp_path_ends *ends_of(struct pp_pt_output *output, pp_id path)
{
	struct pp_path_ends *ends = &output->path_ends.items[path];

	if (PP_UNLIKELY(!ends->length))
		learn_ends(output, path);
	return ends;
}

void pp_pt_set_time(const struct pp_pt_output *output, struct pp_pt_state *state, uint64_t ahead)
{
	struct pp_thread_context *context = state->context;
	const uint64_t counted = context->idle_ticks + context->shadow.instructions + ahead;

	context->shadow.time =
		pp_pt_time(&output->clock, output->params->counted_time ? counted : state->tsc);
}

void pp_pt_follow_stack(struct pp_pt_output *output, struct pp_pt_state *state, pp_id path,
			pp_id to)
{
	const struct pp_code_point point = pp_code_point_at(&output->contexts.shadows, to);

	make_room(output);

	struct pp_path_ends *ends = ends_of(output, path);

	pp_pt_set_time(output, state, ends->length);
	if (pp_follow_path(&output->contexts.shadows, &state->context->shadow, ends, &point))
		pp_pt_update_muting(output, state, to);
}

/*
 * The hot loop. It takes rows until one begins or ends a call that --inside watches for, and
 * returns how many. `last` is where the last row led. It fills `stacks`, or else the graph unless
 * that is NULL.
 */
static inline __attribute__((always_inline)) size_t
follow_rows(struct pp_pt_output *output, struct pp_thread_context *context, const pp_id *paths,
	    size_t count, const struct pp_code_point *last, uint64_t *stacks,
	    struct pp_call_graph *graph)
{
	struct pp_shadow *shadow = &context->shadow;
	struct pp_path_ends *ends = ends_of(output, paths[0]);
	uint32_t *guesses = output->edge_guesses.items;
	pp_id stack = pp_shadow_stack(shadow);

	for (size_t i = 0;; i++) {
		struct pp_path_ends *next = i + 1 < count ? ends_of(output, paths[i + 1]) : NULL;

		if (i + LOOKAHEAD < count)
			__builtin_prefetch(&output->path_ends.items[paths[i + LOOKAHEAD]]);
		if (graph && i + LOOKAHEAD < count) {
			__builtin_prefetch(&guesses[paths[i + LOOKAHEAD]]);
			pp_call_graph_prefetch(graph, guesses[paths[i + LOOKAHEAD / 2]]);
		}
		if (stacks)
			stacks[i] = stack;
		if (graph)
			graph->now += ends->length;

		const enum pp_stack_change change = pp_follow_path(
			&output->contexts.shadows, shadow, ends, next ? &next->start : last);

		if (!next ||
		    (change && PP_UNLIKELY(context->inside.open | next->start.function.is_wanted) &&
		     !shadow->watched))
			return i + 1;
		if (change && stacks)
			stack = pp_shadow_stack(shadow);
		if (graph && change == PP_STACK_CALLED)
			pp_call_graph_call(graph, shadow, &next->start, &guesses[paths[i]]);
		else if (graph && change == PP_STACK_RETURNED)
			pp_call_graph_return(graph, shadow, &next->start);
		else if (graph && change)
			pp_call_graph_update(graph, shadow, &next->start);
		ends = next;
	}
}

/* What is to be done with some rows. */
struct stretch {
	struct pp_pt_rows span;
	size_t count;
	uint64_t skipped; /* instructions of the only row */
	struct pp_code_point last;
	uint64_t stacks[ROWS_AT_A_TIME];
};

static void add_to_graph(struct pp_pt_output *output, struct pp_pt_state *state,
			 struct stretch *stretch)
{
	const pp_id *paths = stretch->span.paths + stretch->span.first;
	struct pp_call_graph *graph = &output->graph;

	if (pp_call_graph_is_full(graph))
		pp_call_graph_send(graph, pp_pt_origin_of(output, state, PP_PT_FLOW).event);
	pp_call_graph_switch(graph, &state->context->shadow, state->thread, state->cpu);
	pp_call_graph_update(graph, &state->context->shadow, &ends_of(output, paths[0])->start);
	graph->now -= stretch->skipped;
	stretch->count = follow_rows(output, state->context, paths, stretch->count, &stretch->last,
				     NULL, graph);
}

static void add_rows(struct pp_pt_output *output, struct pp_pt_state *state,
		     struct stretch *stretch)
{
	const struct pp_trace_options *options = output->host->options;
	const struct pp_pt_origin origin = pp_pt_origin_of(output, state, PP_PT_FLOW);
	const uint64_t context = pp_pt_sums_context(state->thread, state->cpu);
	const pp_id *paths = stretch->span.paths + stretch->span.first;
	struct pp_pt_rows span = stretch->span;

	if (options->call_graph)
		add_to_graph(output, state, stretch);
	else
		stretch->count = follow_rows(output, state->context, paths, stretch->count,
					     &stretch->last, stretch->stacks, NULL);
	if (!options->counts || stretch->skipped) {
		pp_pt_record_paths(&output->records, origin, &output->clock, &span, stretch->count,
				   options->call_graph ? NULL : stretch->stacks);
		if (stretch->skipped)
			pp_batch_set(&output->records.batch, PP_COL_FIRST, stretch->skipped);
	} else if (options->call_graph) {
		pp_path_sums_add_ids(&output->sums, context, paths, stretch->count);
	} else {
		if (pp_pt_stack_sums_are_full(&output->stack_sums))
			pp_pt_stack_sums_send(&output->stack_sums, output->host, origin.event);
		pp_pt_stack_sums_add(&output->stack_sums, context, stretch->stacks, paths,
				     stretch->count);
	}
}

/* A call graph does not count the calls that were made while it was muted, but for that which ends
 * this. */
static void discount_calls(struct pp_thread_context *context)
{
	struct pp_shadow *shadow = &context->shadow;
	const bool entered =
		context->inside.open && context->inside.call.before == shadow->instructions;

	for (size_t i = shadow->frames.count - (entered && shadow->frames.count);
	     i-- > 0 && !shadow->frames.items[i].counted;)
		shadow->frames.items[i].counted = true;
}

void pp_pt_add_stacked_flow(struct pp_pt_output *output, struct pp_pt_state *state,
			    struct pp_pt_rows span, struct pp_pt_successor successor)
{
	uint64_t *skip = output->host->skip;
	struct stretch stretch;

	make_room(output);
	while (span.first < span.end) {
		const pp_id *paths = span.paths + span.first;
		const uint64_t length = ends_of(output, paths[0])->length;
		const bool skipping = *skip && !output->muted;

		stretch.span = span;
		stretch.count = skipping ? 1 : PP_MIN(span.end - span.first, ROWS_AT_A_TIME);
		stretch.skipped = skipping ? PP_MIN(*skip, length) : 0;
		stretch.last = pp_code_point_at(
			&output->contexts.shadows,
			pp_pt_successor_before(output, span, span.first + stretch.count, successor)
				.to);
		*skip -= stretch.skipped;

		const bool dropped = output->muted || stretch.skipped == length;

		if (dropped)
			stretch.count = follow_rows(output, state->context, paths, stretch.count,
						    &stretch.last, stretch.stacks, NULL);
		else
			add_rows(output, state, &stretch);

		const struct pp_pt_successor next =
			pp_pt_successor_before(output, span, span.first + stretch.count, successor);

		pp_pt_update_muting(output, state, next.to);
		if (dropped)
			discount_calls(state->context);
		if (!dropped && !output->host->options->counts && next.to &&
		    (next.breaks || output->muted))
			pp_batch_set(&output->records.batch, PP_COL_TO, next.to);
		pp_pt_rows_advance(&span, stretch.count);
	}
}
