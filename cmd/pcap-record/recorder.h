/* Runs a command under a sampler, and writes the stream. */
#pragma once

#include "capture/sampler.h"
#include "cli/output.h"

struct recording_options {
	struct pp_sampler_options sampler;
	struct pp_output_options output;
	char **command;
	char **argv; /* our own, for the header */
};

/* Returns the exit status. */
int record(const struct recording_options *options);
