/* What to do, and what to say, when the kernel refuses an event. */
#pragma once

#include "base/error.h"
#include "record/events/request.h"
#include "stream/notes.h"

/* The arguments of perf_event_open(2). With a cgroup, `pid` is its descriptor. */
struct pp_event_place {
	int pid, cpu, group_fd;
	bool cgroup;
};

/* A descriptor, or -1 and errno. */
int pp_request_open(struct pp_request *request, struct pp_event_place place);

/* Gives up one thing that might be why the kernel refused. False if there is nothing left. */
bool pp_request_fall_back(struct pp_request *request, int cause, struct pp_notes *notes);

/* For an event that is opened only on its own kind of core: lets the CPU choose its PMU. False if
 * it does already. */
bool pp_request_drop_core_type(struct pp_request *request);

/* Names the cause and the remedy, and returns -1. */
int pp_request_explain(struct pp_request *request, struct pp_event_place place, int cause,
		       struct pp_error *error);
