/* The processes and cgroups that are there before a recording begins. */
#pragma once

#include "record/capture/announce.h"
#include "record/events/numbers.h"

/* The process that a thread belongs to, or -1 if it has ended. */
int pp_process_of(int tid);

/* The text of a thread's file in /proc, which the caller frees; or NULL and errno. */
char *pp_read_proc(int tid, const char *name);

/* -1 if the process has gone. */
int pp_parent_of(int pid);

/* Adds the children of some processes, their children and so on; but not us, nor ours. */
void pp_descendants_of(struct pp_numbers *found, const struct pp_numbers *pids);

/* Whether our process ids are not the host's. */
bool pp_in_pid_namespace(void);

/* Pushes the threads and mappings of some processes, or with NULL of all. */
PP_CHECKED int pp_push_processes(const struct pp_announcer *announcer,
				 const struct pp_numbers *pids, bool with_data);

/* Opens a cgroup, given by its directory or by its path within the hierarchy. */
PP_CHECKED int pp_open_cgroup(const char *name, struct pp_error *error);
PP_CHECKED int pp_push_cgroups(const struct pp_announcer *announcer);

/* Adds the threads of an open cgroup, and of those below it. */
void pp_threads_in_cgroup(struct pp_numbers *tids, int cgroup);

/* Where the hierarchy with a controller is mounted, which the caller frees; or NULL. */
char *pp_cgroup_mount(const char *controller, bool *unified);
