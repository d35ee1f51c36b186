#include "record/probe/fetch.h"

#include "record/probe/machine.h"

enum {
	STACK_REACH = 512
};

void pp_fetch_add(struct pp_fetch *fetch, enum pp_fetch_op op, uint64_t operand)
{
	const bool pushes = op <= PP_FETCH_PICK;
	const uint64_t needed = op < PP_FETCH_PICK                           ? 0
				: op == PP_FETCH_PICK                        ? operand + 1
				: op == PP_FETCH_LOAD || op == PP_FETCH_DROP ? 1
									     : 2;

	fetch->invalid |= fetch->count == PP_FETCH_STEPS || fetch->depth < needed ||
			  (pushes && fetch->depth == PP_FETCH_DEPTH) ||
			  (op == PP_FETCH_LOAD && (operand < 1 || operand > 8));
	if (fetch->invalid)
		return;
	fetch->steps[fetch->count++] = (struct pp_fetch_step){ op, operand, fetch->depth };
	fetch->depth = fetch->depth + pushes - (op >= PP_FETCH_DROP);
}

void pp_fetch_apply(struct pp_fetch *fetch, enum pp_fetch_op op, uint64_t constant)
{
	if (!constant && op != PP_FETCH_MULTIPLY && op != PP_FETCH_AND)
		return;
	pp_fetch_add(fetch, PP_FETCH_CONSTANT, constant);
	pp_fetch_add(fetch, op, 0);
}

void pp_fetch_register(struct pp_fetch *fetch, int number)
{
	fetch->invalid |= number < 0;
	pp_fetch_add(fetch, PP_FETCH_REGISTER, (uint64_t)number);
}

void pp_fetch_narrow(struct pp_fetch *fetch, unsigned int bits, bool is_signed)
{
	fetch->invalid |= bits < 1 || bits > 64;
	pp_fetch_apply(fetch, PP_FETCH_SHIFT_LEFT, 64 - bits);
	pp_fetch_apply(fetch, is_signed ? PP_FETCH_SHIFT_SIGNED : PP_FETCH_SHIFT_RIGHT, 64 - bits);
}

/* Where a load reads, if the steps before it only add constants to the stack pointer; else
 * UINT64_MAX. */
static uint64_t stack_offset(const struct pp_fetch *fetch, unsigned int load)
{
	const struct pp_fetch_step *steps = fetch->steps;
	uint64_t offset = 0;

	for (; load >= 3 && steps[load - 1].op == PP_FETCH_ADD &&
	       steps[load - 2].op == PP_FETCH_CONSTANT;
	     load -= 2)
		offset += steps[load - 2].operand;
	return steps[load - 1].op == PP_FETCH_REGISTER &&
			       steps[load - 1].operand == (uint64_t)pp_convention.stack_pointer
		       ? offset
		       : UINT64_MAX;
}

void pp_fetch_add_needs(const struct pp_fetch *fetch, struct pp_fetch_needs *needs)
{
	for (unsigned int i = 0; i < fetch->count; i++) {
		const struct pp_fetch_step *step = &fetch->steps[i];

		if (step->op == PP_FETCH_REGISTER)
			needs->registers |= UINT64_C(1) << step->operand;
		else if (step->op == PP_FETCH_LOAD && stack_offset(fetch, i) < STACK_REACH)
			needs->stack =
				PP_MAX(needs->stack,
				       (uint32_t)pp_align8(stack_offset(fetch, i) + step->operand));
		else if (step->op == PP_FETCH_LOAD)
			needs->memory = true;
	}
}

static uint64_t combine(enum pp_fetch_op op, uint64_t left, uint64_t right)
{
	switch (op) {
	case PP_FETCH_ADD:
		return left + right;
	case PP_FETCH_SUBTRACT:
		return left - right;
	case PP_FETCH_MULTIPLY:
		return left * right;
	case PP_FETCH_AND:
		return left & right;
	case PP_FETCH_OR:
		return left | right;
	case PP_FETCH_XOR:
		return left ^ right;
	case PP_FETCH_SHIFT_LEFT:
		return left << (right & 63);
	case PP_FETCH_SHIFT_RIGHT:
		return left >> (right & 63);
	default:
		return (uint64_t)((int64_t)left >> (right & 63));
	}
}

static bool read_bytes(struct pp_bytes bytes, uint64_t offset, uint64_t size, uint64_t *value)
{
	if (offset > bytes.size || size > bytes.size - offset)
		return false;
	*value = pp_load(bytes.data + offset, size, PP_HOST_IS_BIG_ENDIAN);
	return true;
}

bool pp_fetch_run(const struct pp_fetch *fetch, const struct pp_sample *sample, uint64_t registers,
		  uint64_t *value)
{
	uint64_t stack[PP_FETCH_DEPTH + 1] = { 0 };
	bool found = true;

	for (unsigned int i = 0; found && i < fetch->count; i++) {
		const struct pp_fetch_step *step = &fetch->steps[i];
		uint64_t *top = &stack[step->depth];
		const uint64_t old = *top;

		if (step->op == PP_FETCH_CONSTANT) {
			top[1] = step->operand;
		} else if (step->op == PP_FETCH_REGISTER) {
			found = read_bytes(
				sample->intr_regs.values,
				8 * (uint64_t)__builtin_popcountll(
					    registers & ((UINT64_C(1) << step->operand) - 1)),
				8, &top[1]);
		} else if (step->op == PP_FETCH_PICK) {
			top[1] = *(top - step->operand);
		} else if (step->op == PP_FETCH_LOAD) {
			found = read_bytes(sample->user_stack, stack_offset(fetch, i),
					   step->operand, top);
		} else if (step->op == PP_FETCH_SWAP) {
			*top = top[-1];
			top[-1] = old;
		} else if (step->op != PP_FETCH_DROP) {
			top[-1] = combine(step->op, top[-1], old);
		}
	}
	*value = stack[fetch->depth];
	return found;
}
