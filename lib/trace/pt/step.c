#include "trace/pt/step.h"

enum {
	PATH_LENGTH_MAX = 512
};

static bool take_bit(uint8_t *bits)
{
	const unsigned int top = 30 - (unsigned int)__builtin_clz(*bits);
	const bool bit = *bits >> top & 1;

	*bits = (uint8_t)((*bits & ((1u << top) - 1)) | 1u << top);
	return bit;
}

static bool is_branch(enum pp_insn_kind kind)
{
	return kind != PP_INSN_PLAIN && kind != PP_INSN_PTWRITE;
}

/* A call to the next instruction only reads the IP, and the hardware does not stack it. */
static bool pushes(const struct pp_pt_basic_block *block)
{
	return block->kind == PP_INSN_INDIRECT_CALL ||
	       (block->kind == PP_INSN_CALL && block->target != block->address + block->size);
}

void pp_pt_block_step(struct pp_pt_code *code, uint32_t position, unsigned int bits,
		      struct pp_pt_step *step)
{
	const struct pp_pt_basic_block *block = pp_pt_at(code, position);

	*step = (struct pp_pt_step){ .next = position, .bits = (uint8_t)bits };
	if (!pp_pt_code_decode(code, position)) {
		step->end = block->unplaced ? PP_PT_LEAVE : PP_PT_NO_CODE;
		return;
	}
	if (block->kind == PP_INSN_CONDITIONAL && bits == PP_PT_NO_BITS) {
		if (block->length > 1)
			step->path =
				pp_pt_code_prefix(code, position, block->length - 1u, &step->next);
		step->end = PP_PT_NEED_BIT;
		return;
	}

	const bool taken =
		block->kind == PP_INSN_CONDITIONAL ? take_bit(&step->bits) : is_branch(block->kind);

	step->path = pp_pt_code_block_path(code, position, taken);
	if (pushes(block))
		step->returns[step->call_count++] =
			pp_pt_code_link(code, position, false) & PP_PT_POSITION_MASK;
	if (block->kind == PP_INSN_RETURN && !code->params->no_return_compression) {
		step->end = bits == PP_PT_NO_BITS   ? PP_PT_TIP_RETURN
			    : take_bit(&step->bits) ? PP_PT_RETURN
						    : PP_PT_MISMATCH;
	} else if (taken && block->kind > PP_INSN_CALL) {
		step->end = PP_PT_NEED_TIP;
	} else {
		const pp_pt_link link = pp_pt_code_link(code, position, taken);

		step->next = link & PP_PT_POSITION_MASK;
		step->end = link & PP_PT_LINK_LEAVES ? PP_PT_LEAVE : PP_PT_GO_ON;
		step->stopped = link & PP_PT_LINK_ENDS_PATH;
	}
}

/* How many of a block's instructions lie before an address within it; 0 if none begins there. */
static size_t length_before(const struct pp_pt_basic_block *block, uint64_t address)
{
	uint64_t at = block->address;

	for (size_t i = 0; i < block->length; at += block->insns[i++].size)
		if (at == address)
			return i;
	return 0;
}

struct pp_pt_step pp_pt_step_to(struct pp_pt_code *code, uint32_t position, enum pp_pt_stop stop,
				uint64_t address)
{
	const struct pp_pt_basic_block *block = pp_pt_at(code, position);
	const bool by_address = stop == PP_PT_STOP_AT || stop == PP_PT_STOP_TO;
	struct pp_pt_step step = { .next = position, .bits = PP_PT_NO_BITS, .stopped = true };

	if (stop == PP_PT_STOP_AT && block->address == address)
		return step;

	const size_t length =
		by_address && pp_pt_code_decode(code, position) ? length_before(block, address) : 0;

	if (length) {
		step.path = pp_pt_code_prefix(code, position, length, &step.next);
		return step;
	}
	pp_pt_block_step(code, position, PP_PT_NO_BITS, &step);

	const struct pp_pt_basic_block *next = pp_pt_at(code, step.next);

	step.stopped = step.path && (step.end == PP_PT_GO_ON || step.end == PP_PT_LEAVE) &&
		       (by_address ? next->address == address
			: stop == PP_PT_STOP_FILTER
				? is_branch(block->kind) && next->filtered
				: stop == PP_PT_STOP_PTWRITE && block->kind == PP_INSN_PTWRITE);
	return step;
}

struct long_step {
	struct pp_pt_step step;
	uint32_t outcomes; /* of the conditional branches so far, below a stop bit */
	size_t length, part_count;
	struct pp_insn insns[PATH_LENGTH_MAX];
	pp_id parts[PATH_LENGTH_MAX];
};

static void append(struct long_step *whole, const struct pp_pt_basic_block *block,
		   const struct pp_pt_step *part)
{
	struct pp_pt_step *step = &whole->step;

	memcpy(whole->insns + whole->length, block->insns, block->length * sizeof(*block->insns));
	whole->length += block->length;
	whole->parts[whole->part_count++] = part->path;
	if (block->kind == PP_INSN_CONDITIONAL) {
		const bool taken = take_bit(&step->bits);

		whole->insns[whole->length - 1].flags = taken ? PP_INSN_TAKEN : 0;
		whole->outcomes = whole->outcomes << 1 | taken;
	}
	if (part->call_count)
		step->returns[step->call_count++] = part->returns[0];
	step->next = part->next;
	step->bits = part->bits;
	step->end = part->end;
	/* A return from a call of the same step needs no stack. */
	if (step->end == PP_PT_RETURN && step->call_count) {
		step->next = step->returns[--step->call_count];
		step->end = PP_PT_GO_ON;
	}
}

struct pp_pt_step pp_pt_long_step(struct pp_pt_code *code, uint32_t key)
{
	const uint32_t start = key >> 8;
	const bool to_branch = key & 1 || (key >> 1 & 127) == PP_PT_NO_BITS;
	struct pp_pt_step part = { 0 };
	struct long_step whole;

	whole.step = (struct pp_pt_step){ key, .next = start, .bits = key >> 1 & 127 };
	whole.outcomes = 1;
	whole.length = whole.part_count = 0;
	while (whole.step.end == PP_PT_GO_ON && !part.stopped &&
	       (to_branch || whole.step.bits != PP_PT_NO_BITS) &&
	       whole.step.call_count < PP_PT_STEP_CALLS &&
	       whole.length + PP_PT_BLOCK_INSNS <= PATH_LENGTH_MAX) {
		const uint32_t position = whole.step.next;

		pp_pt_block_step(code, position, whole.step.bits, &part);
		if (!part.path || part.end >= PP_PT_NEED_BIT)
			break;
		append(&whole, pp_pt_at(code, position), &part);
	}
	if (!whole.part_count) {
		part.key = key;
		return part;
	}
	whole.step.path = whole.part_count == 1
				  ? whole.parts[0]
				  : pp_pt_code_join(code, start, whole.outcomes,
						    (struct pp_path){ whole.insns, whole.length },
						    whole.parts, whole.part_count);
	return whole.step;
}
