#include "trace/pt/synth.h"

#include "trace/branch_flags.h"
#include "trace/pt/stacks.h"

static const struct pp_column_spec cycles_column = { "cyc_cnt", PP_TYPE_UINT,
						     .merge = PP_MERGE_SUM };
static const struct pp_column_spec ipc_column = { "ipc", PP_TYPE_UINT }; /* in hundredths */

static bool uses_packet(enum pp_insn_kind kind)
{
	return kind != PP_INSN_PLAIN && kind != PP_INSN_JUMP && kind != PP_INSN_CALL;
}

PP_COLD struct pp_pt_path_info pp_pt_learn_path_info(struct pp_pt_output *output, pp_id id)
{
	const struct pp_path path = pp_path(output->host->defs, id);
	struct pp_pt_path_info info = { (uint32_t)output->taken.count, (uint16_t)path.length, 0,
					(uint16_t)path.length, path.insns[0].location };

	for (uint16_t i = 0; i < info.length; i++) {
		const struct pp_insn insn = path.insns[i];

		if (uses_packet(insn.kind))
			info.first_packet = PP_MIN(info.first_packet, i);
		if (!(insn.flags & PP_INSN_TAKEN))
			continue;
		PP_VEC_PUSH(
			&output->taken,
			(struct pp_pt_taken){
				insn.location, i + 1 < info.length ? path.insns[i + 1].location : 0,
				i, (uint16_t)pp_branch_flags_of(insn.kind),
				pp_itrace_wants_branch(output->itrace,
						       (uint16_t)pp_branch_flags_of(insn.kind)) });
		info.branch_count++;
	}
	return PP_VEC_EXTEND(&output->path_infos, (size_t)id + 1)[id] = info;
}

void pp_pt_synth_context(struct pp_pt_output *output, struct pp_pt_state *state, bool sample)
{
	const struct pp_itrace *itrace = output->itrace;
	struct pp_thread_context *context = state->context;

	if (output->host->options->stacks || itrace->callchain)
		pp_attach_stack(&output->contexts, context,
				output->host->options->stacks ? 0 : itrace->callchain,
				&output->records.batch);
	if (!sample || !itrace->branch_stack)
		return;
	pp_attach_branches(
		&output->contexts, context,
		PP_MIN(itrace->branch_stack, context->branch_count - context->branches_sampled),
		&output->records.batch);
	context->branches_sampled = context->branch_count;
}

static bool knows_cycles(const struct pp_pt_output *output, const struct pp_pt_state *state)
{
	return state->cycles_exact || output->itrace->approximate_ipc;
}

static void add_ipc(struct pp_pt_output *output, const struct pp_pt_state *state,
		    struct pp_pt_totals *since)
{
	const uint64_t cycles = state->totals.cycles - since->cycles;
	const uint64_t instructions = state->totals.instructions - since->instructions;

	if (!cycles || !knows_cycles(output, state))
		return;
	pp_pt_record_set(&output->records, &pp_instructions_column, instructions);
	pp_pt_record_set(&output->records, &cycles_column, cycles);
	pp_pt_record_set(&output->records, &ipc_column, instructions * 100 / cycles);
	*since = state->totals;
}

/* As in perf, the branch from nowhere has the cpumode of its target. */
static pp_id start_of(struct pp_pt_output *output, pp_id to)
{
	struct pp_defs *defs = output->host->defs;

	return pp_add_location(defs,
			       (struct pp_location){ .cpumode = pp_location(defs, to).cpumode });
}

static inline void add_branch(struct pp_pt_output *output, struct pp_pt_state *state, pp_id from,
			      pp_id to, uint32_t flags)
{
	const struct pp_itrace *itrace = output->itrace;
	const bool missed = output->host->options->mispred_all;

	if (output->contexts.ring_size)
		pp_thread_context_add_branch(
			&output->contexts, state->context,
			(struct pp_last_branch){
				from ? from : pp_pt_nowhere(output),
				to ? to : pp_pt_nowhere(output),
				(missed ? PP_BRANCH_INFO_MISPREDICTED : 0u) |
					(flags & PP_BRANCH_IN_TX ? PP_BRANCH_INFO_IN_TX : 0u) |
					(flags & PP_BRANCH_TX_ABORT ? PP_BRANCH_INFO_ABORT : 0u) });
	if (!itrace->branches ||
	    ((itrace->calls || itrace->returns) && !pp_itrace_wants_branch(itrace, flags)) ||
	    pp_pt_skips(output))
		return;

	struct pp_batch *batch =
		pp_pt_add_record(output, state, PP_PT_BRANCHES, from ? from : start_of(output, to));

	pp_batch_set(batch, PP_COL_ADDR, to ? to : pp_pt_nowhere(output));
	pp_batch_set(batch, PP_COL_FLAGS, flags | (missed ? PP_BRANCH_MISS : 0));
	if (output->stacks)
		pp_pt_synth_context(output, state, false);
	if (state->totals.cycles)
		add_ipc(output, state, &state->branch_ipc);
}

void pp_pt_synth_branch(struct pp_pt_output *output, struct pp_pt_state *state, pp_id from,
			pp_id to, uint32_t flags)
{
	add_branch(output, state, from, to, flags);
}

static void add_sample(struct pp_pt_output *output, struct pp_pt_state *state, pp_id ip)
{
	const uint64_t cycles =
		knows_cycles(output, state) ? state->totals.cycles - state->sampled.cycles : 0;

	if (output->itrace->instructions && !pp_pt_skips(output)) {
		pp_batch_set(pp_pt_add_record(output, state, PP_PT_INSTRUCTIONS, ip), PP_COL_PERIOD,
			     state->totals.instructions - state->sampled.instructions);
		pp_pt_synth_context(output, state, true);
		add_ipc(output, state, &state->sample_ipc);
	}
	if (output->itrace->cycles && cycles && !pp_pt_skips(output)) {
		pp_batch_set(pp_pt_add_record(output, state, PP_PT_CYCLES, ip), PP_COL_PERIOD,
			     cycles);
		pp_pt_synth_context(output, state, !output->itrace->instructions);
	}
	state->sampled.instructions = state->totals.instructions;
	state->sampled.cycles += cycles;
}

/* Between two readings of the clock, an instruction is taken to last one tick. */
static uint64_t ticks_now(const struct pp_pt_state *state)
{
	return state->period.tsc + state->totals.instructions - state->period.instructions;
}

static uint64_t next_countdown(const struct pp_pt_output *output, struct pp_pt_state *state)
{
	if (output->itrace->unit == PP_PERIOD_INSTRUCTIONS || output->period == 1)
		return output->period;

	const uint64_t now = ticks_now(state), start = now & ~(output->period - 1);

	/* A period that began while tracing was off, or before the clock fell, is no sample. */
	if (!state->period.running || start + 2 * output->period < state->period.start)
		state->period.start = start;
	state->period.running = true;
	return start > state->period.start ? 1 : state->period.start + output->period - now;
}

/* Counts the instructions [first, end) of a path, and samples those that are due. */
static inline void run_through(struct pp_pt_output *output, struct pp_pt_state *state, pp_id path,
			       size_t first, size_t end)
{
	while (output->period && first < end) {
		if (!state->countdown)
			state->countdown = next_countdown(output, state);
		if (state->countdown > end - first) {
			state->countdown -= end - first;
			break;
		}
		first += state->countdown;
		state->totals.instructions += state->countdown;
		state->countdown = 0;
		state->period.start = PP_MAX(ticks_now(state) & ~(output->period - 1),
					     state->period.start + output->period);
		add_sample(output, state,
			   pp_path(output->host->defs, path).insns[first - 1].location);
	}
	state->totals.instructions += end - first;
}

/*
 * Runs up to `end`. The instructions before the first one that uses a packet had run before that
 * packet was written, so only from there on does the row's clock apply.
 */
static inline void advance(struct pp_pt_output *output, struct pp_pt_state *state,
			   const struct pp_pt_row *row, size_t first_packet, size_t *done,
			   size_t end)
{
	if (*done <= first_packet && first_packet < end) {
		state->cycles_exact = false;
		run_through(output, state, row->path, *done, first_packet);
		state->tsc = row->tsc;
		pp_pt_count_cycles(state, row->cycles);
		*done = first_packet + 1;
		run_through(output, state, row->path, first_packet, *done);
	}
	if (*done < end) {
		state->cycles_exact = false;
		run_through(output, state, row->path, *done, end);
		*done = end;
	}
}

static inline void take_row(struct pp_pt_output *output, struct pp_pt_state *state,
			    const struct pp_pt_row *row, struct pp_pt_path_info info,
			    struct pp_pt_successor successor)
{
	const bool wants_branches = output->itrace->branches || output->contexts.ring_size;
	size_t done = 0;

	if (output->itrace->unit != PP_PERIOD_INSTRUCTIONS && row->tsc != state->period.tsc) {
		state->period.tsc = row->tsc;
		state->period.instructions = state->totals.instructions;
		state->countdown = 0;
	}
	for (size_t i = 0; wants_branches && i < info.branch_count; i++) {
		const struct pp_pt_taken branch = output->taken.items[info.first_branch + i];
		const bool ends = !branch.to && successor.ends;

		advance(output, state, row, info.first_packet, &done, branch.index + 1u);
		if (branch.to || successor.to || ends)
			add_branch(output, state, branch.from, branch.to ? branch.to : successor.to,
				   branch.flags | state->flags |
					   (!branch.to && successor.toggles ? PP_BRANCH_INTR_TOGGLE
									    : 0) |
					   (ends ? PP_BRANCH_TRACE_END : 0));
	}
	advance(output, state, row, info.first_packet, &done, info.length);
	if (output->stacks)
		pp_pt_follow_stack(output, state, row->path, successor.to);
}

/* Passes all the rows at once, if all that they would give is samples to be dropped. */
static bool skip_rows(struct pp_pt_output *output, struct pp_pt_state *state,
		      const struct pp_pt_row *rows, size_t count)
{
	const struct pp_itrace *itrace = output->itrace;
	uint64_t length = 0;

	if (!*output->host->skip || !itrace->instructions ||
	    itrace->unit != PP_PERIOD_INSTRUCTIONS || itrace->cycles || itrace->branches ||
	    output->stacks || output->contexts.ring_size)
		return false;
	for (size_t i = 0; i < count; i++)
		length += pp_path(output->host->defs, rows[i].path).length;

	const uint64_t due = state->totals.instructions - state->sampled.instructions + length;

	if (due / output->period >= *output->host->skip)
		return false;
	*output->host->skip -= due / output->period;
	state->totals.instructions += length;
	state->sampled.instructions = state->totals.instructions - due % output->period;
	state->countdown = output->period - due % output->period;
	state->tsc = rows[count - 1].tsc;
	pp_pt_count_cycles(state, rows[count - 1].cycles);
	return true;
}

/*
 * The hot loop of --itrace=b. It lists the branches of rows that another follows, for as long as
 * the batch has room and no cycles are counted. Returns how many rows it took.
 */
static size_t list_branches(struct pp_pt_output *output, struct pp_pt_state *state,
			    const struct pp_pt_row *rows, size_t count)
{
	struct pp_pt_records *records = &output->records;
	const uint32_t flags =
		state->flags | (output->host->options->mispred_all ? PP_BRANCH_MISS : 0);
	struct pp_pt_path_info info = pp_pt_path_info(output, rows[0].path);
	uint64_t tsc = state->tsc, time = pp_pt_time(&output->clock, tsc), length = 0;
	size_t taken = 0;

	if (records->batch.rows + info.branch_count >= PP_BATCH_ROWS)
		pp_pt_records_flush(records);
	pp_pt_records_prepare(records, pp_pt_origin_of(output, state, PP_PT_BRANCHES), PP_COL_IP);

	struct pp_column *targets = pp_batch_col(&records->batch, PP_COL_ADDR),
			 *kinds = pp_batch_col(&records->batch, PP_COL_FLAGS);
	uint64_t *restrict from = records->places, *restrict times = records->times,
			   *restrict to = targets->values, *restrict kind = kinds->values;
	const size_t first = records->batch.rows;
	size_t at = first;

	for (; taken + 1 < count && at + info.branch_count < PP_BATCH_ROWS &&
	       rows[taken].cycles == state->low_cycles;
	     taken++) {
		const struct pp_pt_path_info next = pp_pt_path_info(output, rows[taken + 1].path);
		const struct pp_pt_taken *branches = output->taken.items;
		const uint64_t before = time;

		if (rows[taken].tsc != tsc && info.first_packet < info.length) {
			tsc = rows[taken].tsc;
			time = pp_pt_time(&output->clock, tsc);
		}
		for (size_t i = 0; i < info.branch_count; i++) {
			const struct pp_pt_taken *branch = &branches[info.first_branch + i];

			from[at] = branch->from;
			to[at] = branch->to | (next.start & (0u - !branch->to));
			kind[at] = branch->flags | flags;
			times[at] = branch->index < info.first_packet ? before : time;
			at += branch->wanted;
		}
		length += info.length;
		info = next;
	}
	to[at] = kind[at] = 0;
	records->batch.rows = at;
	pp_pt_records_mark(records, targets, first);
	pp_pt_records_mark(records, kinds, first);
	state->tsc = tsc;
	state->totals.instructions += length;
	return taken;
}

static bool wants_only_branches(const struct pp_pt_output *output, const struct pp_pt_state *state)
{
	return !output->period && !output->stacks && !output->contexts.ring_size &&
	       !*output->host->skip && !state->totals.cycles;
}

void pp_pt_synth_rows(struct pp_pt_output *output, struct pp_pt_state *state,
		      const struct pp_pt_row *rows, size_t count, struct pp_pt_successor successor)
{
	if (skip_rows(output, state, rows, count))
		return;
	for (size_t taken = 1; taken && count > 1 && wants_only_branches(output, state);
	     rows += taken, count -= taken)
		taken = list_branches(output, state, rows, count);

	struct pp_pt_path_info info = pp_pt_path_info(output, rows[0].path);

	for (size_t i = 0; i < count; i++) {
		const struct pp_pt_path_info next =
			i + 1 < count ? pp_pt_path_info(output, rows[i + 1].path) : info;

		take_row(output, state, &rows[i], info,
			 i + 1 < count ? (struct pp_pt_successor){ next.start } : successor);
		info = next;
	}
}
