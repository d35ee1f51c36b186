#include "record/softpt/tally.h"

#include "record/softpt/model.h"

static const struct {
	const char *event;
	uint64_t cycles;
} costs[PP_SOFT_COSTS] = {
	[PP_SOFT_L1I_MISSES] = { "l1i-misses", PP_SOFT_L1_MISS_CYCLES },
	[PP_SOFT_L1D_MISSES] = { "l1d-misses", PP_SOFT_L1_MISS_CYCLES },
	[PP_SOFT_LL_MISSES] = { "ll-misses", PP_SOFT_LL_MISS_CYCLES },
	[PP_SOFT_BRANCH_MISSES] = { "branch-misses", PP_SOFT_BRANCH_MISS_CYCLES },
	[PP_SOFT_CYCLES] = { "estimated-cycles" },
	[PP_SOFT_REP_ITERATIONS] = { "rep-iterations" },
};

void pp_soft_tally_free(struct pp_soft_tally *tally)
{
	PP_VEC_FREE(&tally->frames);
	pp_map_free(&tally->nodes);
	pp_soft_sums_free(&tally->sums);
	pp_soft_sums_free(&tally->runs);
}

static uint32_t enter(struct pp_soft_tally *tally, uint64_t resumes_at)
{
	uint64_t *node = pp_map_at(&tally->nodes, tally->node, resumes_at);

	if (!*node)
		*node = tally->nodes.entries.count;
	return tally->node = (uint32_t)*node;
}

void pp_soft_tally_push(struct pp_soft_tally *tally, uint64_t resumes_at, uint64_t slot)
{
	if (tally->frames.count < PP_STACK_DEPTH_MAX)
		PP_VEC_PUSH(&tally->frames,
			    (struct pp_soft_frame){ resumes_at, slot, enter(tally, resumes_at) });
}

void pp_soft_tally_unwind(struct pp_soft_tally *tally, uint64_t slot)
{
	size_t count = tally->frames.count;

	while (count && slot - tally->frames.items[count - 1].slot < PP_SOFT_STACK_REACH)
		count--;
	tally->frames.count = count;
	tally->node = count ? tally->frames.items[count - 1].node : 0;
}

/* The ids of one sending. No reset comes during it. */
struct sender {
	const struct pp_soft_code *code;
	struct pp_soft_output *output;
	struct pp_defs *defs;
	int32_t pid;
	pp_id thread, events[PP_SOFT_COSTS];
	pp_id *stacks;          /* by node */
	struct pp_map mappings; /* by the start of a region */
	struct pp_map paths;    /* by the subkey of a run */
};

static pp_id locate(struct sender *sender, uint64_t address, enum pp_role role)
{
	const uint64_t inside = address - (role == PP_ROLE_RETURN);
	struct pp_soft_mapping mapping;
	pp_id id = 0;

	if (pp_soft_code_mapping(sender->code, inside, &mapping)) {
		uint64_t *known = pp_map_at(&sender->mappings, mapping.start, 0);

		if (!*known)
			*known = pp_soft_define_mapping(sender->defs, &mapping, sender->pid);
		id = (pp_id)*known;
	}
	return pp_add_location(sender->defs,
			       (struct pp_location){ address, id, PP_CPUMODE_USER, role });
}

static pp_id path_of(struct sender *sender, uint64_t run)
{
	uint64_t *known = pp_map_at(&sender->paths, run, 0);

	if (!*known) {
		const struct pp_soft_block *block = &sender->code->blocks.items[run >> 16];
		const uint8_t *sizes = pp_soft_code_sizes(sender->code, block);
		const size_t count = (uint16_t)run;
		struct pp_insn insns[PP_SOFT_BLOCK_INSNS];
		uint64_t address = block->address;

		for (size_t i = 0; i < count; address += sizes[i++])
			insns[i] =
				(struct pp_insn){ locate(sender, address, PP_ROLE_CODE), sizes[i] };
		*known = pp_add_path(sender->defs, (struct pp_path){ insns, count });
	}
	return (pp_id)*known;
}

static void add_row(struct sender *sender, enum pp_soft_cost cost, uint64_t node, enum pp_col place,
		    pp_id id, uint64_t count)
{
	const bool model = sender->output->config.event->model;
	struct pp_batch *batch = pp_soft_output_row(sender->output, !model);

	if (!sender->events[cost])
		sender->events[cost] = pp_add_event(
			sender->defs,
			(struct pp_event){
				.name = pp_add_string(sender->defs, costs[cost].event),
				.flags = PP_EVENT_EXACT |
					 (cost == PP_SOFT_REP_ITERATIONS ? 0 : PP_EVENT_MODELLED),
				.order = 2 + cost });
	pp_batch_set(batch, PP_COL_EVENT, sender->events[cost]);
	pp_batch_set(batch, PP_COL_THREAD, sender->thread);
	pp_batch_set(batch, place, id);
	pp_batch_set(batch, PP_COL_COUNT, count);
	if (model)
		pp_batch_set(batch, PP_COL_STACK, sender->stacks[node]);
}

/* Event by event, which readers sum fastest. */
static void send_sums(struct sender *sender, const struct pp_map *sums)
{
	pp_id *locations = pp_alloc(sums->entries.count + 1, sizeof(*locations));

	for (size_t i = 0; i < sums->entries.count; i++)
		locations[i] = locate(sender, sums->entries.items[i].subkey, PP_ROLE_CODE);
	for (enum pp_soft_cost cost = 0; cost < PP_SOFT_COSTS; cost++)
		for (size_t i = 0; i < sums->entries.count; i++) {
			const struct pp_map_entry *sum = &sums->entries.items[i];
			const uint8_t own = (uint8_t)sum->key;
			const uint64_t weight = own == cost              ? 1
						: cost == PP_SOFT_CYCLES ? costs[own].cycles
									 : 0;

			if (weight)
				add_row(sender, cost, sum->key >> 8, PP_COL_IP, locations[i],
					sum->value * weight);
		}
	free(locations);
}

static void restart(struct pp_soft_tally *tally)
{
	pp_map_free(&tally->nodes);
	pp_soft_sums_free(&tally->sums);
	pp_soft_sums_free(&tally->runs);
	tally->node = 0;
	for (size_t i = 0; i < tally->frames.count; i++)
		tally->frames.items[i].node = enter(tally, tally->frames.items[i].resumes_at);
}

void pp_soft_tally_send(struct pp_soft_tally *tally, const struct pp_soft_code *code,
			struct pp_soft_output *output, const struct pp_soft_task *task)
{
	pp_soft_sums_finish(&tally->sums);
	pp_soft_sums_finish(&tally->runs);
	if (!pp_soft_tally_size(tally))
		return;

	struct pp_defs *defs = output->config.defs;
	struct sender sender = { code,
				 output,
				 defs,
				 task->pid,
				 pp_soft_define_task(defs, task),
				 .stacks =
					 pp_alloc(tally->nodes.entries.count + 1, sizeof(pp_id)) };

	for (size_t i = 0; i < tally->nodes.entries.count; i++) {
		const struct pp_map_entry *node = &tally->nodes.entries.items[i];

		sender.stacks[i + 1] = pp_add_stack(
			defs, (struct pp_stack){ sender.stacks[node->key],
						 locate(&sender, node->subkey, PP_ROLE_RETURN) });
	}
	send_sums(&sender, &tally->sums.map);
	pp_soft_output_send_rows(output); /* so that no batch mixes addresses and paths */
	for (size_t i = 0; i < tally->runs.map.entries.count; i++) {
		const struct pp_map_entry *run = &tally->runs.map.entries.items[i];

		add_row(&sender, PP_SOFT_CYCLES, run->key, PP_COL_PATH,
			path_of(&sender, run->subkey), run->value);
	}
	free(sender.stacks);
	pp_map_free(&sender.mappings);
	pp_map_free(&sender.paths);
	restart(tally);
	pp_soft_output_flush(output);
}
