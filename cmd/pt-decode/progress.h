/* A line on a terminal's stderr that tells how far long work has got. */
#pragma once

#include "base/compiler.h"

struct progress {
	bool wanted, shown;
	uint64_t bytes;
	uint64_t due; /* when to show it next, in milliseconds */
};

/* Nothing is shown if the output, too, goes to a terminal. */
struct progress progress_start(int output_fd);
void progress_add(struct progress *progress, size_t bytes);
void progress_erase(struct progress *progress);
