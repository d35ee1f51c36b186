/*
 * What a perf.data says about its recording: events, build-ids, the machine. The file form has it
 * in sections and the pipe form in records, with the same contents.
 */
#pragma once

#include "code/kernel/bpf_code.h"
#include "format/perfdata/format.h"
#include "format/replay/record.h"
#include "stream/meta.h"

struct pp_perf_description {
	struct pp_perf_events events;
	struct pp_meta *meta;
	struct pp_perf_event *traced; /* the source of AUXTRACE records */
	struct pp_bpf_code bpf_code;
	struct pp_pool strings;
	struct pp_map build_ids; /* path -> build-id, both in `strings` */
	bool in_directory;       /* the samples are in data.0, data.1 ... beside this file */
};

void pp_perf_description_free(struct pp_perf_description *description);

/* These ignore what they do not know, and return false if what they do know is malformed. */
PP_CHECKED bool pp_perf_describe_feature(struct pp_perf_description *description, uint64_t feature,
					 struct pp_cursor in);
PP_CHECKED bool pp_perf_describe_record(struct pp_perf_description *description,
					struct pp_record record);

/* Gives a module the build-id that was recorded for its path, unless it has one. */
void pp_perf_identify(struct pp_perf_description *description, struct pp_defs *defs,
		      struct pp_module *module);
