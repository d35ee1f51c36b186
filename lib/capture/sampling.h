/* What each sample holds, and how often one is taken. */
#pragma once

#include "base/error.h"
#include "capture/request.h"
#include "stream/notes.h"

enum {
	PP_STACK_DUMP_MAX = 65528
};

/* For all events; an event's own terms come first. */
struct pp_sampling {
	uint64_t frequency, period; /* at most one is set */
	struct pp_call_graph call_graph;
	uint64_t branches; /* PERF_SAMPLE_BRANCH_* */
	uint64_t user_regs, intr_regs;
	bool data, phys_data, data_page_size, code_page_size, weight, transaction, cgroups;
	bool switches;
	bool data_mappings; /* for addresses that do not come from samples, such as those of locks
			     */
	bool all_user, all_kernel;
};

/* Option parsers, for a struct pp_call_graph and for a uint64_t. */
PP_CHECKED int pp_parse_call_graph(void *call_graph, const char *text, struct pp_error *error);
PP_CHECKED int pp_parse_branch_filter(void *branches, const char *text, struct pp_error *error);

/* Adds the events with which this machine samples `operations`: PERF_MEM_OP_LOAD, _STORE or both.
 */
PP_CHECKED int pp_add_memory_events(struct pp_requests *requests, uint64_t operations,
				    uint64_t latency, struct pp_error *error);

/* Completes the attrs, and adds the hidden events that report on tasks and mappings. */
PP_CHECKED int pp_sampling_apply(const struct pp_sampling *sampling, struct pp_requests *requests,
				 struct pp_notes *notes, struct pp_error *error);
