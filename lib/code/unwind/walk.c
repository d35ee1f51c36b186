#include "code/unwind/walk.h"

#include "code/unwind/step.h"

#include <sys/mman.h>

enum {
	DEPTH_MAX = 8192,
	START_FRAME_WORDS = 16,
};

static struct place find_lasting_place(struct pp_unwinder *unwinder, const struct subject *subject,
				       uint64_t address, enum pp_role role)
{
	uint64_t *index =
		pp_map_at(&unwinder->place_indices,
			  (subject->layout << 22 ^ (uint32_t)subject->pid) << 1 | role, address);

	if (*index)
		return unwinder->places.items[*index - 1];

	struct pp_location location = { address, .cpumode = PP_CPUMODE_USER, .role = role };
	struct place place = { 0 };

	location.mapping = pp_history_mapping(unwinder->history, subject->pid,
					      address - (role == PP_ROLE_RETURN), subject->time);
	if (pp_mapping(unwinder->defs, location.mapping).prot & PROT_EXEC) {
		place.rule =
			pp_rules_find(unwinder->rules, subject->machine, unwinder->defs, location);
		place.in_jit = pp_location_module(unwinder->defs, location).kind == PP_MODULE_ANON;
		if (pp_rule_is_signal(place.rule) || place.rule->planted)
			location.role = PP_ROLE_CODE; /* it returns to where no call was */
	}
	if (place.rule || role == PP_ROLE_CODE)
		place.location = pp_add_location(unwinder->defs, location);
	PP_VEC_PUSH(&unwinder->places, place);
	*index = unwinder->places.count;
	return place;
}

struct place pp_find_place(struct pp_unwinder *unwinder, const struct subject *subject,
			   uint64_t address, enum pp_role role)
{
	struct place place = find_lasting_place(unwinder, subject, address, role);
	const struct pp_jit_code *code =
		place.in_jit && unwinder->jitdumps
			? pp_symbolizer_jit_code(unwinder->jitdumps,
						 pp_location(unwinder->defs, place.location),
						 subject->time)
			: NULL;

	if (code && code->eh_frame.size)
		place.rule = pp_rules_find_in_jit(unwinder->rules, subject->machine, code,
						  address - (role == PP_ROLE_RETURN));
	return place;
}

/* The kernel makes a probed function return to the start of a page of its own. */
static bool is_probe_trampoline(const struct pp_unwinder *unwinder, const struct subject *subject,
				uint64_t address)
{
	const struct pp_defs *defs = unwinder->defs;

	if (!address || address % PAGE_SIZE_MIN)
		return false;

	const pp_id mapping =
		pp_history_mapping(unwinder->history, subject->pid, address, subject->time);

	if (mapping)
		return !strcmp(
			pp_string(defs, pp_module(defs, pp_mapping(defs, mapping).module).path),
			"[uprobes]");
	for (pp_id event = 1; event < pp_defs_end(defs, PP_EVENT); event++)
		if (strstr(pp_string(defs, pp_event(defs, event).name), "return"))
			return true;
	return false;
}

static enum ending why_stuck(const struct pp_unwind_state *state, const struct pp_rule *rule)
{
	if (!state->dump.size)
		return NO_DUMP;
	if (pp_rule_is_guess(rule))
		return rule->kind == PP_RULE_NO_FILE ? NO_FILE : NO_CFI;
	return state->past_dump ? SHORT_DUMP : BAD_ADDRESS;
}

/* An inferred rule serves if it leads to just after a call. Otherwise the frame pointer has to. */
static const struct pp_rule *verify(struct pp_unwinder *unwinder, const struct subject *subject,
				    const struct pp_unwind_state *state, const struct pp_rule *rule)
{
	static const struct pp_rule no_cfi = { PP_RULE_NO_CFI };
	struct pp_unwind_state trial = *state;

	if (!pp_unwind_step(&trial, rule, false))
		return trial.past_dump ? rule : &no_cfi;

	const struct pp_rule *caller =
		pp_find_place(unwinder, subject, trial.registers[subject->machine->pc],
			      PP_ROLE_RETURN)
			.rule;

	return caller && (!caller->follows_no_call || caller->planted ||
			  caller->kind == PP_RULE_OUTERMOST)
		       ? rule
		       : &no_cfi;
}

/* The function that calls main never returns, so its code tells nothing of its frame. It is known
 * by the outermost return address, which lies just above. */
static bool reach_start(struct pp_unwinder *unwinder, const struct subject *subject,
			struct pp_unwind_state *state, uint64_t sp)
{
	uint64_t word;

	for (uint64_t i = 0; i < START_FRAME_WORDS &&
			     pp_unwind_read(state, sp + i * subject->machine->word_size, &word);
	     i++) {
		const struct place place = pp_find_place(unwinder, subject, word, PP_ROLE_RETURN);

		if (!place.rule || place.rule->follows_no_call)
			continue;
		if (place.rule->kind != PP_RULE_OUTERMOST)
			return false;
		PP_VEC_PUSH(&unwinder->frames, place.location);
		return true;
	}
	return false;
}

enum ending pp_walk_stack(struct pp_unwinder *unwinder, const struct subject *subject,
			  struct pp_unwind_state *state, bool skip_first)
{
	const struct pp_registers *machine = subject->machine;
	struct place place = pp_find_place(unwinder, subject, state->registers[machine->pc],
					   subject->returned_to ? PP_ROLE_RETURN : PP_ROLE_CODE);
	bool guessed = subject->guessed;

	unwinder->steps.count = 0;
	/* Older kernels give these registers for io_uring's workers, which run no user code. */
	if (!state->registers[machine->pc] && !state->registers[machine->sp])
		return WHOLE;
	if (!skip_first && place.location)
		PP_VEC_PUSH(&unwinder->frames, place.location);
	if (!place.rule)
		return state->dump.size ? BAD_ADDRESS : NO_DUMP;
	for (unsigned int depth = 0; depth < DEPTH_MAX; depth++) {
		const struct pp_rule *rule = place.rule->kind == PP_RULE_INFERRED
						     ? verify(unwinder, subject, state, place.rule)
						     : place.rule;
		const bool chained = guessed && pp_rule_is_guess(rule);
		const bool last_record = chained && !state->registers[machine->fp];
		const uint64_t sp = state->registers[machine->sp];

		PP_VEC_PUSH(&unwinder->steps,
			    (struct step){ sp, state->registers[machine->fp], rule });
		if (rule->kind == PP_RULE_OUTERMOST || (rule->planted && !guessed) ||
		    (last_record && rule->kind == PP_RULE_NO_CFI))
			return WHOLE;

		const bool stepped = pp_unwind_step(state, rule, guessed);
		const uint64_t pc = state->registers[machine->pc];

		guessed = pp_rule_is_guess(rule);
		if (stepped && !pc && !guessed)
			return WHOLE;
		if (stepped && is_probe_trampoline(unwinder, subject, pc))
			return RETURN_PROBE;
		place = stepped ? pp_find_place(unwinder, subject, pc,
						pp_rule_is_signal(rule) ? PP_ROLE_CODE
									: PP_ROLE_RETURN)
				: (struct place){ 0 };
		if (!place.rule && chained && !stepped && state->past_dump)
			return SHORT_DUMP;
		if (!place.rule && rule->kind == PP_RULE_NO_CFI && depth && !chained &&
		    reach_start(unwinder, subject, state, sp))
			return WHOLE;
		if (!place.rule)
			return guessed || !stepped ? why_stuck(state, rule) : BAD_ADDRESS;
		unwinder->guesses += guessed;
		PP_VEC_PUSH(&unwinder->frames, place.location);
	}
	return BAD_ADDRESS;
}

pp_id pp_caller_in_link(struct pp_unwinder *unwinder, const struct subject *subject, uint64_t pc,
			uint64_t link)
{
	const struct pp_rule *rule = pp_find_place(unwinder, subject, pc, PP_ROLE_CODE).rule;

	if (!rule || rule->kind != PP_RULE_CFI || rule->return_register != subject->machine->link)
		return 0;
	for (size_t i = 0; i < rule->count; i++)
		if (rule->recoveries[i].target == rule->return_register)
			return 0;
	return pp_find_place(unwinder, subject, link & subject->machine->address_mask,
			     PP_ROLE_RETURN)
		.location;
}
