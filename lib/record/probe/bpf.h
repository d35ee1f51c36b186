/* Fetching in the kernel, for values that a sample cannot hold. On failure each returns -1 and sets
 * errno. */
#pragma once

#include "record/probe/layout.h"

/* A map from each CPU to its bpf-output event. */
PP_CHECKED int pp_bpf_outputs_create(unsigned int cpus);
PP_CHECKED int pp_bpf_outputs_set(int outputs, int cpu, int event_fd);

/* A program that fetches the values, and sends them as a sample of the CPU's output event. */
PP_CHECKED int pp_bpf_load_fetcher(const struct pp_layout *layout, int outputs, bool in_kernel);

/* The fetcher may not wait for a page. This program, run before it, brings them in. Needs
 * Linux 6.0. */
PP_CHECKED int pp_bpf_load_pager(const struct pp_layout *layout);
