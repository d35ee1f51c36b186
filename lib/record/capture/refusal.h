/* Asking the kernel for an event, and what to say when it refuses. */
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

bool pp_is_denial(int cause);

/* Whether the kernel would refuse it, or it would record nothing, with the kernel left out. */
bool pp_request_needs_kernel(const struct pp_request *request);

/* Names the cause and the remedy, and returns -1. */
int pp_request_explain(struct pp_request *request, struct pp_event_place place, int cause,
		       struct pp_error *error);
