/* Records in the default layout of `perf script`. */
#pragma once

#include "base/io/sink.h"
#include "format/perfdata/raw_data.h"

/* Set the first two members, and leave the rest zero. */
struct pp_perf_script {
	const struct pp_defs *defs;
	struct pp_sink sink;
	struct pp_raw_formats formats;
	struct pp_buf text, raw;
	size_t event_width;
	bool named, unnamed; /* such a location has been printed */
	/* The row in hand: */
	const struct pp_batch *batch;
	size_t row;
};

void pp_perf_script_print(struct pp_perf_script *printer, const struct pp_batch *batch);
void pp_perf_script_deinit(struct pp_perf_script *printer);
