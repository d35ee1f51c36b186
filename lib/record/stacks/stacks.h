/*
 * Gives samples and waits their user stacks while they are recorded, for -g and --call-graph bpf.
 *
 * The kernel writes each sample with its own frames only. The user's come from a walk in BPF, or
 * failing that from a copy of the stack, and are joined to the row before it is written.
 */
#pragma once

#include "record/capture/session.h"
#include "record/events/sampling.h"

#include <linux/types.h>

#include "record/ebpf/user_dump.h"
#include "record/probe/probes.h"
#include "record/stacks/shared.h"

struct pp_stacks_plan {
	struct pp_requests *requests; /* after pp_sampling_apply() */
	const struct pp_sampling *sampling;
	size_t buffer_size; /* 0 for the default */
	bool no_bpf;
	bool off_cpu, syscalls; /* are recorded through BPF */
	struct pp_meta *meta;
	struct pp_notes *notes;
};

struct pp_stacks;

/*
 * Chooses the method, changes the requests for it, and names it in the header. Sets `stacks` to
 * NULL if it has nothing to do; the functions below accept that. Fails if BPF was demanded in vain.
 */
PP_CHECKED int pp_stacks_choose(struct pp_stacks **stacks, const struct pp_stacks_plan *plan,
				struct pp_error *error);
void pp_stacks_destroy(struct pp_stacks *stacks);

/* Once the session is open, and before the programs for waits start. `command` may be NULL. */
PP_CHECKED int pp_stacks_open(struct pp_stacks *stacks, const struct pp_session *session,
			      struct pp_defs *defs, char *const *command, struct pp_error *error);

/* Once the probes are attached. */
PP_CHECKED int pp_stacks_attach_probes(struct pp_stacks *stacks, struct pp_probes *probes,
				       struct pp_error *error);

/* A descriptor that is readable if `other` is, or pp_stacks_read() should not wait for a pass. */
int pp_stacks_also_wait_for(struct pp_stacks *stacks, int other);
void pp_stacks_read(struct pp_stacks *stacks);

/* Show it each sample that the replay accepts. */
void pp_stacks_accept(struct pp_stacks *stacks, const struct pp_perf_event *event,
		      struct pp_sample *sample);

/* And the header and each item, before anything else. Returns false if that is not to be written.
 */
bool pp_stacks_feed(struct pp_stacks *stacks, const struct pp_item *item);

/* Walks a thread that is found waiting, if it runs an interpreter. Returns the time when that is
 * done. */
uint64_t pp_stacks_walk_asleep(struct pp_stacks *stacks, struct pp_thread thread,
			       const struct pp_user_dump *dump);

/* The stack of a wait, with the thread's own location innermost; 0 if it had no walk. */
pp_id pp_stacks_of_wait(struct pp_stacks *stacks, enum pp_walk_occasion occasion,
			struct pp_thread thread, uint64_t time);

/* At the end: adds the last notes to the replay's. */
void pp_stacks_finish(struct pp_stacks *stacks);
