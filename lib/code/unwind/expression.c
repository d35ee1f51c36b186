#include "code/unwind/expression.h"

#include <dwarf.h>

struct stack {
	uint64_t values[16];
	size_t count;
	bool failed;
};

static void push(struct stack *stack, uint64_t value)
{
	if (stack->count < PP_COUNT(stack->values))
		stack->values[stack->count++] = value;
	else
		stack->failed = true;
}

static uint64_t pop(struct stack *stack)
{
	stack->failed |= !stack->count;
	return stack->count ? stack->values[--stack->count] : 0;
}

static void push_register(struct stack *stack, const struct pp_unwind_state *state, uint64_t number,
			  uint64_t offset)
{
	if (number < state->machine->count)
		push(stack, state->registers[number] + offset);
	else
		stack->failed = true;
}

static void run_binary(struct stack *stack, unsigned int atom)
{
	const uint64_t b = pop(stack), a = pop(stack);

	switch (atom) {
	case DW_OP_plus:
		push(stack, a + b);
		break;
	case DW_OP_minus:
		push(stack, a - b);
		break;
	case DW_OP_mul:
		push(stack, a * b);
		break;
	case DW_OP_and:
		push(stack, a & b);
		break;
	case DW_OP_or:
		push(stack, a | b);
		break;
	case DW_OP_shl:
		push(stack, b < 64 ? a << b : 0);
		break;
	case DW_OP_shr:
		push(stack, b < 64 ? a >> b : 0);
		break;
	case DW_OP_ge:
		push(stack, (int64_t)a >= (int64_t)b);
		break;
	case DW_OP_lt:
		push(stack, (int64_t)a < (int64_t)b);
		break;
	default:
		stack->failed = true;
	}
}

static void run(struct stack *stack, struct pp_unwind_state *state, const Dwarf_Op *op,
		uint64_t cfa)
{
	const unsigned int atom = op->atom;
	uint64_t value = 0;

	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
		push(stack, atom - DW_OP_lit0);
	} else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
		push(stack, op->number);
	} else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
		push_register(stack, state, atom - DW_OP_breg0, op->number);
	} else if (atom == DW_OP_bregx || atom == DW_OP_regx) {
		push_register(stack, state, op->number, atom == DW_OP_bregx ? op->number2 : 0);
	} else if (atom == DW_OP_call_frame_cfa) {
		push(stack, cfa);
	} else if (atom == DW_OP_plus_uconst) {
		push(stack, pop(stack) + op->number);
	} else if (atom == DW_OP_deref) {
		stack->failed |= !pp_unwind_read(state, pop(stack), &value);
		push(stack, value);
	} else if (atom == DW_OP_drop) {
		pop(stack);
	} else if (atom != DW_OP_stack_value && atom != DW_OP_nop) {
		run_binary(stack, atom);
	}
}

bool pp_unwind_evaluate(struct pp_unwind_state *state, const Dwarf_Op *ops, size_t count,
			uint64_t cfa, uint64_t *result)
{
	struct stack stack = { 0 };

	for (size_t i = 0; i < count && !stack.failed; i++)
		run(&stack, state, &ops[i], cfa);
	*result = pop(&stack);
	return !stack.failed;
}
