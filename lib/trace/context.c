#include "trace/context.h"

const struct pp_column_spec pp_instructions_column = { "insn_cnt", PP_TYPE_UINT,
						       .merge = PP_MERGE_SUM };

static void forget_ids(struct pp_thread_contexts *contexts)
{
	pp_map_free(&contexts->shortened);
	PP_VEC_FREE(&contexts->shadows.memos);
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

void pp_thread_contexts_finish(struct pp_thread_contexts *contexts)
{
	for (size_t i = 0; i < contexts->all.count; i++)
		pp_shadow_unwind(&contexts->shadows, &contexts->all.items[i]->shadow, 0, false);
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
