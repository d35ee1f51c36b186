/* One address that is probed, and what is fetched there. */
#pragma once

#include "record/capture/session.h"
#include "record/probe/layout.h"

struct pp_point {
	char *target; /* a file's path, a kernel function, or NULL if `offset` is an address in the
			 kernel */
	uint64_t offset, semaphore_offset;
	bool in_kernel, at_return;
	struct pp_layout layout;

	/* Private. */
	struct pp_request *request;
	struct pp_fetch_needs needs;
	bool shows_registers;
	PP_VEC(int) fds;
	uint64_t raw[1 + PP_PROBE_VALUES];
	uint64_t unread, cut; /* values that could not be read; strings that did not fit */
};

/* Makes `request` the event that gives the point's samples. */
void pp_point_bind(struct pp_point *point, struct pp_request *request, bool shows_registers);

/* Fails if the kernel lacks that kind of probe. */
PP_CHECKED int pp_point_check_support(bool in_kernel, struct pp_error *error);

/* Whether the kernel forbids a probe at that very place, as a trial shows. */
bool pp_point_is_forbidden(const struct pp_point *point);

/* Once the session is open: places a probe that fetches through BPF. */
PP_CHECKED int pp_point_attach(struct pp_point *point, const struct pp_session *session,
			       struct pp_error *error);
void pp_point_destroy(struct pp_point *point);

/* After that: has a BPF program run at each hit, before the sample is taken. `cpu` is any online.
 */
PP_CHECKED int pp_point_run_first(struct pp_point *point, int program, int cpu,
				  struct pp_error *error);
