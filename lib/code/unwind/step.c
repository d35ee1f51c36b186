#include "code/unwind/step.h"

#include "code/unwind/expression.h"

enum {
	/* In aarch64's rt_sigframe: a siginfo, the head of a ucontext, and the fault address. */
	SIGFRAME_REGISTERS = 128 + 176 + 8,
	X86_64_UCONTEXT_REGISTERS = 40,
};

static bool follow_frame_pointer(struct pp_unwind_state *state)
{
	const struct pp_registers *machine = state->machine;
	uint64_t *registers = state->registers;
	const uint64_t frame = registers[machine->fp];

	if (frame < registers[machine->sp] || frame % machine->word_size)
		return false;
	registers[machine->sp] = frame + 2 * (uint64_t)machine->word_size;
	return pp_unwind_read(state, frame, &registers[machine->fp]) &&
	       pp_unwind_read(state, frame + machine->word_size, &registers[machine->pc]);
}

static bool leave_x86_64_sigreturn(struct pp_unwind_state *state)
{
	/* The order of struct sigcontext, in DWARF's numbers. */
	static const uint8_t order[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16 };
	const uint64_t saved = state->registers[state->machine->sp] + X86_64_UCONTEXT_REGISTERS;

	for (size_t i = 0; i < PP_COUNT(order); i++)
		if (!pp_unwind_read(state, saved + 8 * i, &state->registers[order[i]]))
			return false;
	return true;
}

static bool leave_sigreturn(struct pp_unwind_state *state)
{
	if (state->machine->elf_machine == EM_X86_64)
		return leave_x86_64_sigreturn(state);

	const uint64_t saved = state->registers[state->machine->sp] + SIGFRAME_REGISTERS;

	for (uint64_t i = 0; i < state->machine->count; i++)
		if (!pp_unwind_read(state, saved + 8 * i, &state->registers[i]))
			return false;
	return true;
}

static bool find_cfa(struct pp_unwind_state *state, const struct pp_rule *rule, bool after_guess,
		     uint64_t *cfa)
{
	const struct pp_registers *machine = state->machine;

	if (rule->cfa.ops)
		return pp_unwind_evaluate(state, rule->cfa.ops, rule->cfa.op_count, 0, cfa);
	*cfa = state->registers[rule->cfa_register] + rule->cfa.offset;
	if (!after_guess || machine->link == machine->pc || rule->cfa_register != machine->sp)
		return true;
	/* Where calls do not push, a frame record may be anywhere in its frame, and leaves sp
	 * unknown. */
	for (size_t i = 0; i < rule->count; i++) {
		if (rule->recoveries[i].target == machine->fp && !rule->recoveries[i].formula.ops) {
			*cfa = state->registers[machine->fp] - rule->recoveries[i].formula.offset;
			return true;
		}
	}
	return false;
}

static bool follow_cfi(struct pp_unwind_state *state, const struct pp_rule *rule, bool after_guess)
{
	const struct pp_registers *machine = state->machine;
	uint64_t values[PP_REGISTERS_MAX], cfa;

	if (!find_cfa(state, rule, after_guess, &cfa))
		return false;
	for (size_t i = 0; i < rule->count; i++) {
		const struct pp_recovery *recovery = &rule->recoveries[i];
		const struct pp_formula *formula = &recovery->formula;

		values[i] = cfa + formula->offset;
		if ((!formula->ops ||
		     pp_unwind_evaluate(state, formula->ops, formula->op_count, cfa, &values[i])) &&
		    (!recovery->in_memory || pp_unwind_read(state, values[i], &values[i])))
			continue;
		if (recovery->target == rule->return_register)
			return false;
		/* In an epilogue, the table still lists registers that have been popped. */
		values[i] = state->registers[recovery->target];
	}
	state->registers[machine->sp] = cfa;
	for (size_t i = 0; i < rule->count; i++)
		state->registers[rule->recoveries[i].target] = values[i];
	state->registers[machine->pc] = state->registers[rule->return_register];
	return true;
}

bool pp_unwind_step(struct pp_unwind_state *state, const struct pp_rule *rule, bool after_guess)
{
	const struct pp_registers *machine = state->machine;
	const uint64_t sp = state->registers[machine->sp], pc = state->registers[machine->pc];
	const bool stepped = pp_rule_is_guess(rule) ? follow_frame_pointer(state)
			     : rule->kind == PP_RULE_SIGRETURN
				     ? leave_sigreturn(state)
				     : follow_cfi(state, rule, after_guess);

	state->registers[machine->pc] &= machine->address_mask;
	return stepped &&
	       (pp_rule_is_signal(rule) || state->registers[machine->sp] > sp ||
		(state->registers[machine->sp] == sp && state->registers[machine->pc] != pc));
}
