/* What the choice of a method leaves for the recording. */
#pragma once

#include "record/stacks/assembler.h"
#include "record/stacks/python_asleep.h"
#include "record/stacks/stacks.h"

enum pp_stack_source {
	PP_SOURCE_NONE, /* the request has no stacks, or none that are ours to make */
	PP_SOURCE_COPY,
	PP_SOURCE_SAMPLE, /* from here on, a program of the walker's */
	PP_SOURCE_TRACEPOINT,
	PP_SOURCE_PROBE,
};

struct pp_stacked_request {
	enum pp_stack_source source;
	const struct pp_request *request;
	struct perf_event_attr asked; /* before the method changed it */
};

struct pp_stacks {
	PP_VEC(struct pp_stacked_request) requests;
	bool writes_history;          /* some later tool needs it */
	struct pp_bpf_walker *walker; /* or NULL */
	struct pp_walks pending;
	struct pp_codes codes;
	struct pp_sleeping_python sleeping;

	struct pp_defs *defs;
	struct pp_stack_assembler *assembler;
	struct pp_notes *notes; /* the replay's */
	PP_VEC(int) fds;
	int epoll;
	uint64_t watermark;
	uint64_t registers[PP_REGISTERS_MAX]; /* of the latest sample */
	bool python_noted;
};
