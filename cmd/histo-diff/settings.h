/* histo-diff's command line. */
#pragma once

#include "analyze/report/difference.h"
#include "cli/options.h"
#include "cli/time_range.h"

struct settings {
	PP_VEC(char *) files;     /* for a gate, the base runs first */
	struct pp_strings labels; /* for the first so many files */
	struct pp_time_range time;
	const char *output;
	struct pp_selection keys;
	bool keys_chosen, gate;
	struct pp_difference_options report;
};

/* Exits on a usage error. */
void settings_parse(struct settings *settings, int argc, char **argv);
void settings_free(struct settings *settings);
