/* The processes and cgroups that are there before a recording begins. */
#pragma once

#include "record/capture/announce.h"
#include "record/events/numbers.h"

/* The process that a thread belongs to, or -1 if it has ended. */
int pp_process_of(int tid);

/* Pushes the threads and mappings of some processes, or with NULL of all. */
PP_CHECKED int pp_push_processes(const struct pp_announcer *announcer,
				 const struct pp_numbers *pids, bool with_data);

/* Opens a cgroup, given by its directory or by its path within the hierarchy. */
PP_CHECKED int pp_open_cgroup(const char *name, struct pp_error *error);
PP_CHECKED int pp_push_cgroups(const struct pp_announcer *announcer);
