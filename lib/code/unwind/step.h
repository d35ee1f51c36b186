/* One step from a frame to its caller's. */
#pragma once

#include "code/unwind/rules.h"

/*
 * False, with the state spoilt, if the caller cannot be found. `after_guess` says that the last
 * step followed the frame pointer.
 */
PP_CHECKED bool pp_unwind_step(struct pp_unwind_state *state, const struct pp_rule *rule,
			       bool after_guess);

static inline bool pp_rule_is_guess(const struct pp_rule *rule)
{
	return rule->kind == PP_RULE_NO_CFI || rule->kind == PP_RULE_NO_FILE;
}

static inline bool pp_rule_is_signal(const struct pp_rule *rule)
{
	return rule->kind == PP_RULE_SIGNAL || rule->kind == PP_RULE_SIGRETURN;
}
