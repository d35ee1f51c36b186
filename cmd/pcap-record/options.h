/* The command line. */
#pragma once

#include "waits.h"

#include "cli/output.h"
#include "record/capture/buffers.h"
#include "record/capture/target.h"
#include "record/events/sampling.h"

/* An -e, or a --filter for the -e before it. */
struct event_argument {
	const char *text;
	bool is_filter;
};

struct event_arguments {
	PP_VEC(struct event_argument) list;
};

struct recording_options {
	struct event_arguments events;
	struct pp_sampling sampling;
	uint64_t memory_ops, memory_latency;
	struct waits waits;
	struct pp_target target;
	bool all_cpus, children;
	const char *inside;       /* a glob of functions, or NULL */
	uint64_t delay, duration; /* nanoseconds */
	struct pp_buffer_sizes sizes;
	bool snapshot_at_exit;
	const char *kcore; /* the prefix of the files for the kernel's code, or NULL */
	struct pp_output_options output;
	int embed;         /* enum pp_embed_level */
	const char *list;  /* a glob, or NULL */
	const char *check; /* the name of one check, "" for all, or NULL */
	bool dry_run;
	char **command; /* NULL if there is none */
	char **argv;    /* our own, for the header */
};

/* Exits on a usage error. */
void parse_options(struct recording_options *options, int argc, char **argv);
void free_options(struct recording_options *options);

/* Whether the command is what is recorded, and does not just say for how long. */
bool command_is_target(const struct recording_options *options);

/* Whether anything but events, a command and the output was asked for. */
bool has_kernel_options(const struct recording_options *options);
