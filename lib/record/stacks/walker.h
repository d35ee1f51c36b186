/* The recorder's side of bpf/walker.bpf.c. */
#pragma once

#include "record/events/numbers.h"
#include "record/stacks/codes.h"
#include "record/stacks/loader.h"
#include "record/stacks/pending.h"

/* What is to be walked. */
struct pp_walker_config {
	bool samples, tracepoints, probes, off_cpu, syscalls;
	bool all_waits; /* else only those of interpreters */
	uint64_t rate;  /* walks a second on each CPU; UINT64_MAX if there is no telling */
	struct pp_walks *pending;
	struct pp_codes *codes;
};

struct pp_bpf_walker;

/* NULL, with the cause and no remedy, if the kernel will not have it. */
struct pp_bpf_walker *pp_bpf_walker_create(const struct pp_walker_config *config,
					   struct pp_error *error);
void pp_bpf_walker_destroy(struct pp_bpf_walker *walker);

/* The descriptor of the program sample_walk, tracepoint_walk or probe_walk, for an event. */
int pp_bpf_walker_program(const struct pp_bpf_walker *walker, const char *name);

/* Readable when its ring is filling. */
int pp_bpf_walker_fd(const struct pp_bpf_walker *walker);

/* For these processes and their descendants; for all if there are none. `command` may be NULL. */
PP_CHECKED int pp_bpf_walker_start(struct pp_bpf_walker *walker, const struct pp_numbers *pids,
				   const char *command, struct pp_error *error);

/* Moves what is new to the pending walks and the codes. */
void pp_bpf_walker_read(struct pp_bpf_walker *walker);

/* Adds a row for one address that a file's table lacks. */
void pp_bpf_walker_teach(struct pp_bpf_walker *walker, struct pp_learnt_key key,
			 struct pp_unwind_row row);

void pp_bpf_walker_finish(struct pp_bpf_walker *walker, struct pp_notes *notes);
