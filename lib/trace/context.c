#include "trace/context.h"

const struct pp_column_spec pp_instructions_column = { "insn_cnt", PP_TYPE_UINT,
						       .merge = PP_MERGE_SUM };

void pp_thread_contexts_init(struct pp_thread_contexts *contexts, const struct pp_trace_host *host,
			     struct pp_image *image, pp_call_ended *ended, void *context)
{
	const struct pp_trace_options *options = host->options;

	contexts->inside = host->inside;
	contexts->shadows = (struct pp_shadow_context){
		host->defs,
		pp_functions_create(image, host->defs, host->inside ? &host->inside->finder : NULL),
		options->call_graph                 ? PP_SHADOW_NO_STACKS
		: options->stacks || options->calls ? PP_SHADOW_TAIL_CALLERS
						    : PP_SHADOW_CALLERS,
		options->calls ? ended : NULL,
		context,
	};
}

static void forget_ids(struct pp_thread_contexts *contexts)
{
	pp_map_free(&contexts->shortened);
	pp_shadow_context_forget(&contexts->shadows);
	pp_functions_forget(contexts->shadows.functions);
}

void pp_thread_contexts_free(struct pp_thread_contexts *contexts)
{
	for (size_t i = 0; i < contexts->all.count; i++) {
		PP_VEC_FREE(&contexts->all.items[i]->shadow.frames);
		free(contexts->all.items[i]->branches);
		free(contexts->all.items[i]);
	}
	PP_VEC_FREE(&contexts->all);
	pp_map_free(&contexts->places);
	forget_ids(contexts);
	pp_functions_destroy(contexts->shadows.functions);
}

static void clear(struct pp_thread_contexts *contexts, struct pp_thread_context *context)
{
	pp_shadow_clear(&contexts->shadows, &context->shadow);
	PP_VEC_FREE(&context->shadow.frames);
	if (contexts->inside)
		pp_inside_update(contexts->inside, &context->inside, &context->shadow, context->tid,
				 &(struct pp_code_point){ 0 });
}

void pp_thread_contexts_finish(struct pp_thread_contexts *contexts, struct pp_notes *notes)
{
	uint64_t instructions = 0;

	for (size_t i = 0; i < contexts->all.count; i++) {
		clear(contexts, contexts->all.items[i]);
		instructions += contexts->all.items[i]->shadow.instructions;
	}

	const double percent =
		100 * (double)contexts->shadows.cut / (double)PP_MAX(instructions, 1);

	if (percent >= 1)
		pp_notes_addf(
			notes, PP_LEVEL_WARNING,
			percent > 50 ? PP_NOTE_MOSTLY_TRUNCATED : PP_NOTE_TRUNCATED, 0,
			"%.0f%% of the trace has stacks that end early, under [truncated], after a gap or a jump to another stack; the costs of its outer callers are too low",
			percent);
}

void pp_thread_contexts_catch_up(struct pp_thread_contexts *contexts,
				 const struct pp_sideband *sideband, uint64_t time)
{
	const struct pp_timeline *births = &sideband->births;

	while (contexts->births_seen < births->moments.count &&
	       births->moments.items[contexts->births_seen].since <= time) {
		const uint64_t birth = births->moments.items[contexts->births_seen++].value;
		struct pp_thread_context *context =
			pp_thread_context_of(contexts, (int32_t)birth, 0);

		clear(contexts, context);
		if (birth >> 32)
			pp_shadow_inherit(
				&context->shadow,
				&pp_thread_context_of(contexts, (int32_t)(birth >> 32), 0)->shadow);
	}
}

void pp_thread_contexts_carry(struct pp_thread_contexts *contexts, struct pp_importer *carry)
{
	for (size_t i = 0; i < contexts->all.count; i++) {
		struct pp_thread_context *context = contexts->all.items[i];

		pp_shadow_carry(&context->shadow, carry);
		for (size_t k = 0; k < contexts->ring_size; k++) {
			context->branches[k].from =
				pp_import(carry, PP_LOCATION, context->branches[k].from);
			context->branches[k].to =
				pp_import(carry, PP_LOCATION, context->branches[k].to);
		}
	}
	forget_ids(contexts);
}

struct pp_thread_context *pp_thread_context_of(struct pp_thread_contexts *contexts, int32_t tid,
					       uint32_t cpu)
{
	uint64_t *place = pp_map_at(&contexts->places, (uint32_t)tid, tid > 0 ? 0 : cpu);

	if (!*place) {
		struct pp_thread_context *context = pp_alloc(1, sizeof(*context));
		context->tid = tid;

		context->branches = pp_alloc(contexts->ring_size, sizeof(*context->branches));
		PP_VEC_PUSH(&contexts->all, context);
		*place = contexts->all.count;
	}
	return contexts->all.items[*place - 1];
}

/* The innermost `count` callers. */
static pp_id shorten(struct pp_defs *defs, pp_id stack, size_t count)
{
	pp_id locations[PP_ITRACE_DEPTH_MAX], rest = stack, result = 0;
	size_t depth = 0;

	for (; rest && depth < count; rest = pp_stack(defs, rest).caller)
		locations[depth++] = pp_stack(defs, rest).location;
	while (rest && depth)
		result = pp_add_stack(defs, (struct pp_stack){ result, locations[--depth] });
	return rest ? result : stack;
}

void pp_attach_stack(struct pp_thread_contexts *contexts, const struct pp_thread_context *context,
		     uint32_t depth, struct pp_batch *batch)
{
	pp_id stack = pp_shadow_stack(&context->shadow);

	if (stack && depth) {
		uint64_t *known = pp_map_at(&contexts->shortened, stack, depth);

		if (!*known)
			*known = shorten(contexts->shadows.defs, stack, depth - 1);
		stack = (pp_id)*known;
	}
	pp_batch_set(batch, PP_COL_STACK, stack);
}

void pp_attach_branches(const struct pp_thread_contexts *contexts,
			const struct pp_thread_context *context, uint64_t limit,
			struct pp_batch *batch)
{
	const size_t count = PP_MIN(limit, context->branch_count);
	uint64_t *from = pp_batch_set_list(batch, PP_COL_BRANCH_FROM, count);
	uint64_t *to = pp_batch_set_list(batch, PP_COL_BRANCH_TO, count);
	uint64_t *info = pp_batch_set_list(batch, PP_COL_BRANCH_INFO, count);

	for (size_t i = 0; i < count; i++) {
		const struct pp_last_branch branch =
			context->branches[(context->branch_count - 1 - i) &
					  (contexts->ring_size - 1)];

		from[i] = branch.from;
		to[i] = branch.to;
		info[i] = branch.info;
	}
}
