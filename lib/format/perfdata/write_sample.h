/* A row of the records table as the fields of a PERF_RECORD_SAMPLE. */
#pragma once

#include "format/perfdata/raw_data.h"
#include "format/perfdata/write_file.h"

/* All zero is empty. The last three members are the row in hand. */
struct pp_perf_sampler {
	struct pp_perf_sample sample;
	PP_VEC(uint64_t) locations; /* all that the sample refers to */
	uint64_t cut_stacks;
	struct pp_buf raw;

	const struct pp_defs *defs;
	const struct pp_batch *batch;
	size_t row;
};

void pp_perf_sampler_free(struct pp_perf_sampler *sampler);

/*
 * Fills in `sample` and `locations`, and in `attr` what the fields need declared. `format` is the
 * tracepoint's, or NULL. Returns the sample's cpumode.
 */
uint16_t pp_perf_sampler_build(struct pp_perf_sampler *sampler, struct pp_perf_who who,
			       uint8_t *attr, const struct tep_event *format);
