/* rec-cat --merge. `fields` are those to be printed, which the inputs must have. */
#pragma once

#include "cli/output.h"

int merge(struct pp_operands files, const struct pp_output_options *output,
	  struct pp_selection *fields);
