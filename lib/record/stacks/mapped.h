/* The files whose code a process has mapped. */
#pragma once

#include "base/compiler.h"

struct pp_mapped_file {
	uint64_t start, end, offset;
	const char *path; /* in the text that it was taken from */
};

/* Takes lines from the text of /proc/PID/maps, which may be NULL. False at its end. */
bool pp_next_mapped_file(char **rest, struct pp_mapped_file *mapped);

/*
 * Opens it, by the surest way that our privilege allows; or returns -1. If that was by its name, it
 * may be a later file.
 */
int pp_open_mapped_file(int32_t tid, const struct pp_mapped_file *mapped);
