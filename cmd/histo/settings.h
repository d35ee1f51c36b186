/* histo's command line, checked and turned into what the libraries take. */
#pragma once

#include "analyze/report/condition.h"
#include "cli/options.h"
#include "cli/time_range.h"

enum color {
	COLOR_AUTO,
	COLOR_ALWAYS,
	COLOR_NEVER,
};

struct settings {
	struct pp_operands files;
	struct pp_time_range time;
	const char *output;
	bool stream, compress; /* write the sums as a stream */

	struct pp_selection keys;     /* empty for the default */
	struct pp_selection required; /* what the input must have */
	struct pp_field stat;
	struct pp_profile_options profile;
	struct pp_report_options report;
	bool sorts_by_calls, needs_calls;

	bool contention; /* --c2c, in place of the profile */

	int color;
	bool verbose, no_pager;
	bool strict;
	struct pp_strings condition_texts;
	PP_VEC(struct pp_expr *) conditions;

	bool live;
	uint64_t delay, window;

	struct pp_pool words; /* of the lists on the command line */
};

/* Exits on a usage error. `settings` must not move afterwards. */
void settings_parse(struct settings *settings, int argc, char **argv);

/* What the terminal allows, and --color asks for. */
struct pp_style settings_style(const struct settings *settings, int fd);

void settings_free(struct settings *settings);

/* `calls` is a field like any other, unless the input turns out to be a call graph. */
bool may_be_field(const char *name);
void settings_take_call_graph(struct settings *settings);
