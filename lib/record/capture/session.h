/* A recording's events, opened for its target on every CPU, and their buffers. */
#pragma once

#include "record/capture/buffers.h"
#include "record/capture/machine.h"
#include "record/capture/residency.h"
#include "record/capture/task_filter.h"

struct pp_session_config {
	struct pp_requests *requests; /* changed by any compromise */
	const struct pp_target *target;
	struct pp_buffer_sizes sizes;  /* 0 for a default */
	bool delayed;                  /* the workload's exec does not start the events */
	struct pp_perf_events *events; /* empty; gets one for each request, in order */
	struct pp_meta *meta;
	struct pp_replay *replay;
};

struct pp_descriptor {
	int fd, cpu, tid;
	size_t request;
	bool at_exec; /* the kernel enables it */
};

/* All zero is closed. */
struct pp_session {
	struct pp_session_config config;
	PP_VEC(struct pp_descriptor) descriptors;
	struct pp_buffers buffers;
	struct pp_task_filter task_filter; /* for the replay's config */
	struct pp_numbers processes;       /* those that were attached to */
	struct pp_module_watch modules;
	struct pp_residency residency; /* for multiplexing.h */
	bool tracks_all;               /* reports on every task of the machine */
	bool running;
};

/* Opens the events, starts following tasks, and pushes those that exist already. Close it even if
 * this fails. */
PP_CHECKED int pp_session_open(struct pp_session *session, const struct pp_session_config *config,
			       struct pp_error *error);
void pp_session_close(struct pp_session *session);

void pp_session_start(struct pp_session *session);
void pp_session_stop(struct pp_session *session);

/* The kernel sends no record for a new module. This announces any, as mapped from `since` on. */
PP_CHECKED int pp_session_follow_modules(struct pp_session *session, uint64_t since,
					 struct pp_error *error);

/* The records that the kernel has had no room for; 0 before Linux 6.0, which does not say. */
uint64_t pp_session_lost(const struct pp_session *session);
