/* Reads histo's options. Those that stand alone go straight into the settings. */
#pragma once

#include "settings.h"

enum {
	FORMAT_STREAM = PP_FORMAT_MARKDOWN + 1,
	UNSET = -1
};

/* Options as they were given, where their effect depends on others. */
struct request {
	struct settings *settings;
	int format, grouping, children, branches, top_down;
	bool history, memory, bare_call_graph;
	const char *callers, *callees, *stat, *distribution;
};

/* Exits on a usage error. */
struct request request_read(struct settings *settings, int argc, char **argv);

void request_default_percentiles(struct request *request);
