/* rec-cat --merge: several streams as one, in time order. */
#pragma once

#include "cli/output.h"

/* `fields` are those to be printed, which the inputs must have. Returns the exit status. */
int merge(struct pp_operands files, const struct pp_output_options *output,
	  struct pp_selection *fields);
