/*
 * Reads the command lines of new programs. The kernel's records do not have them, and a short
 * program is gone by the next pass over the buffers; so a thread of ours is woken by each exec.
 */
#pragma once

#include "record/capture/target.h"

enum {
	PP_COMMAND_LINE_MAX = 4096
};

struct pp_exec_watcher;

/* NULL if it may not watch. */
struct pp_exec_watcher *pp_exec_watcher_create(const struct pp_target *target);
void pp_exec_watcher_destroy(struct pp_exec_watcher *watcher);

/*
 * The command line of a process's earliest exec that has not been asked for, which the caller
 * frees; or NULL. Returns whether the watcher saw that exec.
 */
bool pp_exec_watcher_take(struct pp_exec_watcher *watcher, int32_t pid, char **line);

/* A process's present arguments, between spaces, which the caller frees; or NULL. */
char *pp_read_command_line(int32_t pid);
