#include "code/unwind/resume.h"

#include "code/unwind/step.h"
#include "code/unwind/walk.h"

static const char *const explanations[ENDINGS] = {
	[SHORT_DUMP] =
		"they are deeper than the copy of the stack; --call-graph bpf needs none, once it has a program's tables",
	[NO_DUMP] = "the stack could not be read, as happens during exec and page faults on it",
	[NO_FILE] = "the recorder could not open a binary on them",
	[NO_CFI] = "code on them has neither unwinding tables nor a frame pointer",
	[BAD_ADDRESS] = "they lead to an address that is not in code",
	[RETURN_PROBE] =
		"a return probe had replaced a return address on them; probe the inner function in a run of its own",
};

static bool has_frame_record(const struct pp_registers *machine, const struct pp_rule *rule)
{
	for (size_t i = 0; machine->link != machine->pc && i < rule->count; i++)
		if (rule->recoveries[i].target == machine->fp)
			return true;
	return pp_rule_is_guess(rule) || (!rule->cfa.ops && rule->cfa_register == machine->fp);
}

/* Where in the kernel's chain the return address of the frame record at `wanted` is, or its end. */
static size_t place_in_chain(struct pp_resumption *from, uint64_t fp, uint64_t wanted)
{
	for (size_t place = 0; place < from->chain.count; place++) {
		if (fp == wanted)
			return place;
		if (!pp_unwind_read(&from->state, fp, &fp))
			break;
	}
	return from->chain.count;
}

/* Goes on along the chain, for as long as the functions on it keep frame pointers. */
static enum ending follow_chain(struct pp_unwinder *unwinder, const struct subject *subject,
				struct pp_resumption *from)
{
	const struct step last = unwinder->steps.items[unwinder->steps.count - 1];
	const struct pp_rule *rule = last.rule;
	size_t at = place_in_chain(from, unwinder->steps.items[0].fp, last.fp);

	if (at == from->chain.count)
		return SHORT_DUMP;
	for (; at < from->chain.count && has_frame_record(subject->machine, rule); at++) {
		const struct place place = pp_find_place(
			unwinder, subject, from->chain.values[at] & subject->machine->address_mask,
			PP_ROLE_RETURN);

		if (!place.rule)
			break;
		rule = place.rule;
		unwinder->guesses++;
		PP_VEC_PUSH(&unwinder->frames, place.location);
	}
	return at < from->chain.count || from->chain_is_cut ? SHORT_DUMP : WHOLE;
}

void pp_unwinder_resume(struct pp_unwinder *unwinder, struct pp_resumption *from,
			struct pp_resumed *resumed)
{
	const struct subject subject = {
		.machine = from->state.machine,
		.pid = from->pid,
		.time = from->time,
		.layout = pp_history_layout(unwinder->history, from->pid, from->time),
		.returned_to = from->returned_to,
		.guessed = from->guessed,
	};

	unwinder->frames.count = 0;

	enum ending ending = pp_walk_stack(unwinder, &subject, &from->state, false);

	if (ending == SHORT_DUMP && from->chain.count)
		ending = follow_chain(unwinder, &subject, from);
	resumed->frames.count = 0;
	for (size_t i = 0; i < unwinder->frames.count; i++) {
		const struct step step =
			i < unwinder->steps.count ? unwinder->steps.items[i] : (struct step){ 0 };
		const bool served = i + 1 < unwinder->steps.count ||
				    (ending == WHOLE && step.rule &&
				     (step.rule->kind == PP_RULE_OUTERMOST || step.rule->planted));

		PP_VEC_PUSH(&resumed->frames,
			    (struct pp_resumed_frame){ unwinder->frames.items[i], step.sp,
						       served ? step.rule : NULL });
	}
	resumed->guesses = unwinder->guesses;
	resumed->cut = explanations[ending];
	unwinder->guesses = 0;
}
