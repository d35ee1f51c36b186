/* histo-diff's command line. */
#pragma once

#include "analyze/compare/judgement.h"
#include "analyze/report/difference.h"
#include "cli/options.h"
#include "cli/time_range.h"

struct settings {
	PP_VEC(char *) files; /* for a gate, the base runs first */
	size_t base_files;
	const char *commands[PP_SIDES]; /* that make the runs, in place of files */
	uint64_t budget;                /* for those, in nanoseconds */
	struct pp_strings labels;       /* for the first so many files */
	struct pp_time_range time;
	const char *output;
	struct pp_selection keys;
	bool keys_chosen;
	struct pp_comparison_options comparison;
	struct pp_gate_options gate;
	struct pp_difference_options report;
};

/* Exits on a usage error. */
void settings_parse(struct settings *settings, int argc, char **argv);
void settings_free(struct settings *settings);
