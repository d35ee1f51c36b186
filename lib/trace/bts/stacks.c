#include "trace/bts/stacks.h"

enum {
	INSN_SIZE_MAX = 15,
	RUN_SIZE_MAX = 1 << 16, /* bytes of code without a taken branch */
};

/* Straight code, from a branch's target up to the next branch. */
struct run {
	uint32_t length; /* without that branch */
	uint8_t first_size;
	bool measured, broken; /* the code cannot have run like that, so branches are missing */
};

struct pp_x86_insn pp_bts_read_insn(struct pp_image *image, struct pp_location location)
{
	uint8_t bytes[INSN_SIZE_MAX];
	uint64_t vaddr;
	const size_t size =
		pp_image_read(image, location.mapping, location.address, bytes, sizeof(bytes));
	const struct pp_elf *file =
		pp_image_file(image, location.mapping, location.address, &vaddr);

	return pp_x86_decode((struct pp_bytes){ bytes, size }, location.address,
			     file && file->header.e_machine == EM_386 ? 32 : 64);
}

static void add_call(void *context, const struct pp_shadow *shadow,
		     const struct pp_shadow_frame *frame, bool whole)
{
	struct pp_entry_decoder *entries = context;
	struct pp_defs *defs = entries->host->defs;
	const struct pp_event calls = { .name = pp_add_string(defs, PP_EVENT_CALLS),
					.flags = PP_EVENT_EXACT };

	if (!pp_entry_add_row(entries, pp_add_event(defs, calls)))
		return;
	if (shadow->thread)
		pp_batch_set(&entries->batch, PP_COL_THREAD, shadow->thread);
	pp_batch_set(&entries->batch, PP_COL_IP, frame->entry);
	pp_batch_set(&entries->batch, PP_COL_STACK, frame->stack);
	pp_batch_set(&entries->batch, PP_COL_FLAGS, pp_call_flags(frame, whole));
	pp_entry_set(entries, 0, shadow->instructions - frame->instructions);
}

void pp_bts_stacks_init(struct pp_bts_stacks *stacks, struct pp_entry_decoder *entries,
			struct pp_image *image)
{
	*stacks = (struct pp_bts_stacks){ entries, image };
	pp_thread_contexts_init(&stacks->contexts, entries->host, image, add_call, entries);
}

void pp_bts_stacks_deinit(struct pp_bts_stacks *stacks)
{
	pp_thread_contexts_free(&stacks->contexts);
	pp_map_free(&stacks->targets);
	pp_map_free(&stacks->runs);
}

void pp_bts_stacks_carry(struct pp_bts_stacks *stacks, struct pp_importer *carry)
{
	for (size_t i = 0; i < stacks->targets.entries.count; i++) {
		uint64_t *target = &stacks->targets.entries.items[i].value;

		*target = pp_import(carry, PP_LOCATION, (pp_id)*target);
	}
	pp_thread_contexts_carry(&stacks->contexts, carry);
	pp_map_free(&stacks->runs);
}

static bool always_branches(enum pp_insn_kind kind)
{
	return kind >= PP_INSN_JUMP && kind <= PP_INSN_RETURN;
}

/* A system call or an interrupt may leave no entry, if the kernel is not traced. */
static struct run measure_run(struct pp_image *image, struct pp_location at, uint64_t end)
{
	struct run run = { .measured = true };

	while (at.address != end && !run.broken) {
		const struct pp_x86_insn insn = pp_bts_read_insn(image, at);

		run.broken =
			!insn.size || always_branches(insn.kind) || end - at.address > RUN_SIZE_MAX;
		run.first_size = run.length++ ? run.first_size : insn.size;
		at.address += insn.size;
	}
	return run.broken ? (struct run){ .measured = true, .broken = true } : run;
}

static struct run run_between(struct pp_bts_stacks *stacks, pp_id first, pp_id last)
{
	const struct pp_defs *defs = stacks->entries->host->defs;
	uint64_t *known = pp_map_at(&stacks->runs, first, last);
	struct run run;

	_Static_assert(sizeof(run) == sizeof(*known), "a run is kept as a map's value");
	memcpy(&run, known, sizeof(run));
	if (!run.measured)
		run = measure_run(stacks->image, pp_location(defs, first),
				  pp_location(defs, last).address);
	memcpy(known, &run, sizeof(run));
	return run;
}

/* An entry's source is the instruction before which an interrupt came, whatever its kind. */
static bool is_interrupt(const struct pp_defs *defs, const struct pp_bts_branch *branch)
{
	const enum pp_insn_kind kind = branch->insn.kind;

	return branch->flags & PP_BRANCH_ASYNC || kind == PP_INSN_PLAIN ||
	       kind == PP_INSN_PTWRITE ||
	       (kind <= PP_INSN_CALL &&
		branch->insn.target != pp_location(defs, branch->to).address);
}

/* The run may have fallen through from another function, which only matters to a jump. */
static void run_through(struct pp_shadow_context *shadows, struct pp_shadow *shadow, pp_id first,
			struct run run, const struct pp_bts_branch *branch)
{
	const struct pp_code_point from = pp_code_point_at(shadows, branch->from),
				   to = pp_code_point_at(shadows, branch->to);
	struct pp_path_ends path = {
		run.length ? pp_code_point_at(shadows, first) : from,
		from.address + branch->insn.size,
		.length = (uint16_t)PP_MIN(run.length + 1, UINT16_MAX),
		.last_kind = (uint8_t)branch->insn.kind,
		.first_size = run.first_size,
	};

	path.start.function.id = from.function.id;
	shadow->instructions += run.length + 1 - path.length;
	pp_follow_path(shadows, shadow, &path, &to);
}

void pp_bts_stacks_follow(struct pp_bts_stacks *stacks, const struct pp_bts_branch *branch,
			  bool has_row)
{
	const struct pp_trace_host *host = stacks->entries->host;
	const int32_t tid = branch->thread ? pp_thread(host->defs, branch->thread).tid : -1;
	struct pp_thread_context *context =
		pp_thread_context_of(&stacks->contexts, tid, branch->cpu);
	struct pp_shadow_context *shadows = &stacks->contexts.shadows;
	struct pp_shadow *shadow = &context->shadow;
	uint64_t *target = pp_map_at(&stacks->targets, (uint32_t)tid, tid > 0 ? 0 : branch->cpu);
	const pp_id first = (pp_id)*target;
	const uint64_t from = pp_location(host->defs, branch->from).address,
		       to = pp_location(host->defs, branch->to).address;
	/* Even a trace without the kernel has the kernel's returns to the user's code. */
	const bool comes_back = !from || (from >> 63 && !(to >> 63));
	const bool untraced =
		comes_back && (!from || !(pp_location(host->defs, first).address >> 63));
	const struct run run =
		first && !untraced ? run_between(stacks, first, branch->from) : (struct run){ 0 };

	shadow->thread = branch->thread;
	if (run.broken || (!branch->insn.size && !comes_back))
		pp_shadow_gap(shadows, shadow, PP_FRAME_GAP);
	if (has_row && (host->options->stacks || host->options->itrace.callchain))
		pp_attach_stack(&stacks->contexts, context,
				host->options->stacks ? 0 : host->options->itrace.callchain,
				&stacks->entries->batch);
	if (!branch->insn.size || untraced) {
		pp_shadow_resume(shadows, shadow, branch->to);
	} else if (!to || is_interrupt(host->defs, branch)) {
		shadow->instructions += run.length;
		pp_shadow_interrupt(shadows, shadow, branch->from, to ? branch->to : 0);
	} else {
		run_through(shadows, shadow, first, run, branch);
	}
	*target = to ? branch->to : 0;
}
