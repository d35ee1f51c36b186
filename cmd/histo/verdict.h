/* What histo has to say about a finished profile. */
#pragma once

#include "settings.h"

#include "cli/input.h"

/* Exits if the input lacks what was asked for. Adds notes on what the user may have left out. */
void check_profile(const struct settings *settings, const struct pp_profile *profile,
		   struct pp_input *input, bool needs_spans);

/* Applies --strict and --fail-if, and says why if they fail. */
enum pp_exit apply_gates(const struct settings *settings, struct pp_profile *profile,
			 const struct pp_notes *notes);
