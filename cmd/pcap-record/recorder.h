/* Carries out a plan: runs the command, reads the kernel's buffers, and writes the stream. */
#pragma once

#include "plan.h"

/* Returns the exit status. */
int record(struct plan *plan, const struct recording_options *options);
