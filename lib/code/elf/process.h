/* What /proc tells of a process that may still run. */
#pragma once

#include "base/compiler.h"

/*
 * A thread of it that has not exited, or 0. Once the main thread has, only another's /proc/TID
 * leads to the files of the process.
 */
int32_t pp_live_thread(int32_t pid);

/* Whether its arguments or its environment hold a text. */
bool pp_process_was_given(int32_t pid, const char *text);
