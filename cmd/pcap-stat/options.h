/* The command line. */
#pragma once

#include "cli/options.h"
#include "record/capture/target.h"

/* The first are those of enum pp_table_format. */
enum format {
	FORMAT_TABLE,
	FORMAT_CSV,
	FORMAT_TSV,
	FORMAT_NDJSON,
	FORMAT_MARKDOWN,
	FORMAT_STREAM,
};

struct stat_options {
	struct pp_strings events;
	bool detailed;
	struct pp_target target;
	bool all_cpus, children, per_cpu, per_thread;
	uint64_t runs;
	uint64_t interval, delay, duration; /* nanoseconds */
	int format;
	const char *output; /* NULL for stderr, or with a stream for stdout */
	char **command;     /* NULL if there is none */
	char **argv;
};

/* Exits on a usage error. */
void parse_options(struct stat_options *options, int argc, char **argv);
void free_options(struct stat_options *options);

/* Whether the command is what is counted, and does not just say for how long. */
bool command_is_target(const struct stat_options *options);

bool writes_to_stdout(const struct stat_options *options);

/* Whether -o has %d, for the number of each run. */
bool has_file_per_run(const struct stat_options *options);
