#include "record/softpt/costs.h"

void pp_soft_costs_free(struct pp_soft_costs *costs)
{
	pp_soft_tally_free(&costs->tally);
	free(costs->model);
}

static void add_misses(struct pp_soft_tally *tally, enum pp_soft_cost first_level, uint64_t address,
		       unsigned int levels)
{
	pp_soft_tally_add(tally, first_level, address, 1);
	if (levels > 1)
		pp_soft_tally_add(tally, PP_SOFT_LL_MISSES, address, 1);
}

/* A return is predicted to go to its call, however deep the stack. */
static bool is_mispredicted(const struct pp_soft_costs *costs, uint64_t to)
{
	const struct pp_soft_block *from = &costs->block;
	const struct pp_soft_tally *tally = &costs->tally;

	switch (from->exit) {
	case PP_SOFT_CONDITIONAL:
		return pp_soft_model_branch(costs->model, pp_soft_block_last(from),
					    to != pp_soft_block_end(from));
	case PP_SOFT_INDIRECT_JUMP:
	case PP_SOFT_INDIRECT_CALL:
		return pp_soft_model_jump(costs->model, pp_soft_block_last(from), to);
	case PP_SOFT_RETURN:
		return tally->frames.count &&
		       tally->frames.items[tally->frames.count - 1].resumes_at != to;
	default:
		return false;
	}
}

/* Going by the stack's slots, the next call or return mends what a longjmp or an exception left. */
void pp_soft_costs_leave(struct pp_soft_costs *costs, uint64_t address)
{
	struct pp_soft_block *from = &costs->block;

	if (is_mispredicted(costs, address))
		pp_soft_tally_add(&costs->tally, PP_SOFT_BRANCH_MISSES, pp_soft_block_last(from),
				  1);
	if (costs->slot) {
		pp_soft_tally_unwind(&costs->tally, costs->slot);
		if (from->exit == PP_SOFT_CALL || from->exit == PP_SOFT_INDIRECT_CALL)
			pp_soft_tally_push(&costs->tally, pp_soft_block_end(from), costs->slot);
		costs->slot = 0;
	}
	from->exit = PP_SOFT_NOWHERE;
}

/* A miss belongs to the first instruction that has a byte in the line. */
static void fetch(struct pp_soft_costs *costs, const uint8_t *sizes)
{
	const struct pp_soft_block *block = &costs->block;
	const uint64_t last = (pp_soft_block_end(block) - 1) >> PP_SOFT_LINE_SHIFT;
	uint64_t line = block->address >> PP_SOFT_LINE_SHIFT, address = block->address;
	uint64_t charged = 0;

	for (line += line == costs->fetched; line <= last; line++) {
		const unsigned int levels =
			pp_soft_model_access(costs->model, costs->model->l1i, line, line);

		if (!levels)
			continue;
		while (address + *sizes <= line << PP_SOFT_LINE_SHIFT)
			address += *sizes++;
		if (address != charged)
			add_misses(&costs->tally, PP_SOFT_L1I_MISSES, address, levels);
		charged = address;
	}
	costs->fetched = last;
}

void pp_soft_costs_enter(struct pp_soft_costs *costs, const struct pp_soft_code *code,
			 uint32_t number, const struct pp_soft_block *ran)
{
	const bool again = costs->block.exit == PP_SOFT_REPEAT &&
			   ran->address == pp_soft_block_last(&costs->block);

	if (!costs->model)
		costs->model = pp_alloc(1, sizeof(*costs->model));
	pp_soft_costs_leave(costs, ran->address);
	costs->block = *ran;
	if (!ran->count || (again && ran->count == 1))
		return;
	fetch(costs, pp_soft_code_sizes(code, &code->blocks.items[number]));
	pp_soft_tally_run(&costs->tally, number, ran->count);
}

void pp_soft_costs_access(struct pp_soft_costs *costs, uint32_t word)
{
	if (!costs->first_half) {
		costs->first_half = word;
		return;
	}

	const struct pp_soft_access access = pp_soft_access_of(costs->first_half, word);

	costs->first_half = 0;
	if (!costs->model)
		return;
	if (access.is_slot)
		costs->slot = access.address;

	const uint64_t line = access.address >> PP_SOFT_LINE_SHIFT;
	const unsigned int levels = pp_soft_model_access(costs->model, costs->model->l1d, line,
							 line + access.straddles);

	if (levels)
		add_misses(&costs->tally, PP_SOFT_L1D_MISSES, costs->block.address + access.offset,
			   levels);
}
