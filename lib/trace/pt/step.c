#include "trace/pt/step.h"

enum {
	PATH_LENGTH_MAX = 512
};

struct walk {
	struct pp_pt_code *code;
	enum pp_pt_stop stop;
	uint64_t address;
	struct pp_pt_step step;
	uint32_t outcomes; /* of the conditional branches so far, below a stop bit */
	size_t length;
	struct pp_insn *insns;
};

static bool take_bit(uint8_t *bits)
{
	const unsigned int top = 30 - (unsigned int)__builtin_clz(*bits);
	const bool bit = *bits >> top & 1;

	*bits = (uint8_t)((*bits & ((1u << top) - 1)) | 1u << top);
	return bit;
}

static bool stops_after(const struct walk *walk, struct pp_insn insn)
{
	const struct pp_pt_position *next = pp_pt_at(walk->code, walk->step.next);

	if (walk->stop == PP_PT_STOP_FILTER)
		return insn.flags & PP_INSN_TAKEN && next->filtered;
	return walk->stop == PP_PT_STOP_PTWRITE ? insn.kind == PP_INSN_PTWRITE
						: next->address == walk->address;
}

/* Most instructions are plain, and lead to the next one in their mapping. */
static void pass_plain_code(struct walk *walk)
{
	uint32_t position = walk->step.next;
	size_t length = walk->length;

	for (; length + 1 < PATH_LENGTH_MAX; length++) {
		const struct pp_pt_position *at = pp_pt_at(walk->code, position);
		const pp_pt_link link = atomic_load_explicit(&at->links[0], memory_order_acquire);

		if (!link || link & PP_PT_LINK_LEAVES || at->kind != PP_INSN_PLAIN)
			break;
		walk->insns[length] = (struct pp_insn){ at->location, at->size, PP_INSN_PLAIN };
		position = link;
	}
	walk->step.next = position;
	walk->length = length;
}

/* A return from a call of the same step needs no stack. Returns whether the step goes on. */
static bool return_within(struct walk *walk)
{
	struct pp_pt_step *step = &walk->step;

	if (!step->call_count)
		return false;
	step->next = step->returns[--step->call_count];
	step->end = PP_PT_GO_ON;
	return walk->length < PATH_LENGTH_MAX;
}

/* Executes the instruction at step.next, if it can. Returns whether the step goes on after it. */
static bool execute(struct walk *walk)
{
	struct pp_pt_code *code = walk->code;
	struct pp_pt_step *step = &walk->step;
	const struct pp_pt_position *at = pp_pt_at(code, step->next);

	if (!pp_pt_code_decode(code, step->next)) {
		step->end = at->unplaced ? PP_PT_LEAVE : PP_PT_NO_CODE;
		return false;
	}

	const bool conditional = at->kind == PP_INSN_CONDITIONAL;
	const bool call = at->kind == PP_INSN_CALL || at->kind == PP_INSN_INDIRECT_CALL;
	bool taken = at->kind != PP_INSN_PLAIN && at->kind != PP_INSN_PTWRITE;

	if (conditional && step->bits == PP_PT_NO_BITS) {
		step->end = PP_PT_NEED_BIT;
		return false;
	}
	if (conditional) {
		taken = take_bit(&step->bits);
		walk->outcomes = walk->outcomes << 1 | taken;
	}
	/* A call to the next instruction only reads the IP, and the hardware does not stack it. */
	if (call && (at->kind != PP_INSN_CALL || at->target != at->address + at->size))
		step->returns[step->call_count++] = pp_pt_code_return(code, step->next);

	const struct pp_insn insn = { at->location, at->size, at->kind, taken ? PP_INSN_TAKEN : 0 };

	walk->insns[walk->length++] = insn;
	if (at->kind == PP_INSN_RETURN && !code->params->no_return_compression) {
		step->end = step->bits == PP_PT_NO_BITS ? PP_PT_TIP_RETURN
			    : take_bit(&step->bits)     ? PP_PT_RETURN
							: PP_PT_MISMATCH;
		return step->end == PP_PT_RETURN && return_within(walk);
	}
	if (taken && at->kind > PP_INSN_CALL) {
		step->end = PP_PT_NEED_TIP;
		return false;
	}

	const pp_pt_link link = pp_pt_code_link(code, step->next, taken);

	step->next = link & ~PP_PT_LINK_LEAVES;
	step->end = link & PP_PT_LINK_LEAVES ? PP_PT_LEAVE : PP_PT_GO_ON;
	step->stopped = walk->stop && stops_after(walk, insn);
	if ((call && code->end_at_calls) || (at->kind == PP_INSN_JUMP && code->end_at_jumps))
		return false;
	return step->end == PP_PT_GO_ON && !step->stopped && step->call_count < PP_PT_STEP_CALLS &&
	       walk->length < PATH_LENGTH_MAX;
}

/* Returns whether it could have gone on, but has used its last bit. */
static bool run(struct walk *walk)
{
	const bool had_bits = walk->step.bits != PP_PT_NO_BITS;

	do {
		if (!walk->stop)
			pass_plain_code(walk);
		if (!execute(walk))
			return false;
	} while (!had_bits || walk->step.bits != PP_PT_NO_BITS);
	return true;
}

static void run_on_to_tip(struct walk *walk)
{
	const struct walk before = *walk;

	run(walk);
	if (walk->step.end != PP_PT_NEED_TIP && walk->step.end != PP_PT_TIP_RETURN)
		*walk = before;
}

struct pp_pt_step pp_pt_walk(struct pp_pt_code *code, uint32_t key, enum pp_pt_stop stop,
			     uint64_t address)
{
	const uint32_t start = key >> 8;
	struct pp_insn insns[PATH_LENGTH_MAX];
	struct walk walk = {
		code,          stop,
		address,       { key, .next = start, .bits = key >> 1 & 127 },
		.outcomes = 1, .insns = insns,
	};

	walk.step.stopped = stop == PP_PT_STOP_AT && pp_pt_at(code, start)->address == address;
	if (!walk.step.stopped && run(&walk) && key & 1)
		run_on_to_tip(&walk);
	if (walk.length)
		walk.step.path = pp_pt_code_path(code, start, walk.outcomes,
						 (struct pp_path){ insns, walk.length });
	return walk.step;
}
