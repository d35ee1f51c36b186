/* Activities from BPF, which copies a stack only if it is new, and can name files. */
#pragma once

#include "record/activity/tracker.h"
#include "record/events/numbers.h"

struct pp_bpf_source;

/* Loads the programs. NULL, with the cause, if they cannot run here. */
struct pp_bpf_source *pp_bpf_source_create(bool off_cpu, bool syscalls, struct pp_error *error);
void pp_bpf_source_destroy(struct pp_bpf_source *source);

/* Follows these processes and their descendants; with none, every process. */
PP_CHECKED int pp_bpf_source_attach(struct pp_bpf_source *source, struct pp_tracker *tracker,
				    const struct pp_numbers *pids, struct pp_error *error);
void pp_bpf_source_enable(struct pp_bpf_source *source, bool enabled);

/* Pushes what is new. The programs wake nobody, so call it every few milliseconds. */
void pp_bpf_source_read(struct pp_bpf_source *source);

/* A tracker's `publish`. */
void pp_bpf_source_publish(void *source, const struct pp_place_key *place,
			   const struct pp_place_stacks *stacks);

/* At the end: says what was lost. */
void pp_bpf_source_report(const struct pp_bpf_source *source, struct pp_notes *notes);
