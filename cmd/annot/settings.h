/* annot's command line. */
#pragma once

#include "choose.h"

#include "cli/time_range.h"

enum format {
	FORMAT_TEXT,
	FORMAT_NDJSON,
	FORMAT_HTML,
};

enum color {
	COLOR_AUTO,
	COLOR_ALWAYS,
	COLOR_NEVER,
};

struct settings {
	struct pp_operands files;
	struct pp_time_range time;
	struct choice choice;
	struct pp_strings events, source_dirs, prefix_maps;
	struct pp_lister_options lister;
	struct report report;
	const char *output, *kcore, *base;
	int format, color;
	bool strict;
	struct pp_pool words;
};

void settings_parse(struct settings *settings, int argc, char **argv);
void settings_free(struct settings *settings);
