/* What each sample holds, and how often one is taken. */
#pragma once

#include "record/events/terms.h"
#include "stream/notes.h"

/* For all events; an event's own terms come first. */
struct pp_sampling {
	uint64_t frequency, period; /* at most one is set */
	struct pp_callers call_graph;
	uint64_t branches; /* PERF_SAMPLE_BRANCH_* */
	uint64_t user_regs, intr_regs;
	bool data, phys_data, data_page_size, code_page_size, weight, transaction, cgroups;
	bool switches;
	bool data_mappings; /* for addresses that are not in samples, such as those of locks */
	bool all_user, all_kernel;
};

/* Adds this machine's events that sample `operations`: PERF_MEM_OP_LOAD, _STORE or both. */
PP_CHECKED int pp_add_memory_events(struct pp_requests *requests, uint64_t operations,
				    uint64_t latency, struct pp_error *error);

/* Completes the attrs, and adds the hidden events that report on tasks and mappings. */
PP_CHECKED int pp_sampling_apply(const struct pp_sampling *sampling, struct pp_requests *requests,
				 struct pp_notes *notes, struct pp_error *error);
