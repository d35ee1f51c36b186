/* Writes tallies: as a table in one of its formats, or as a stream. */
#pragma once

#include "options.h"
#include "tally.h"

#include "cli/output.h"

struct report {
	const struct stat_options *options;
	char *path; /* NULL for stderr or stdout */
	struct pp_output output;
	int failure;
	uint64_t tallies;
	struct pp_defs defs;
	struct pp_write_options format;
	struct pp_writer *writer; /* of a stream */
};

/* Exits if the file cannot be written. `run` takes the place of %d in its name. It must not move.
 */
void report_open(struct report *report, const struct stat_options *options, uint64_t run);

/* For an interval, `time` is that of its end since counting began. */
void report_tally(struct report *report, const struct tally *tally, uint64_t time);

/* Adds the notes, and shows them. `failure` says why the counts are not whole, or is NULL. */
PP_CHECKED enum pp_exit report_close(struct report *report, const struct pp_notes *notes,
				     const char *failure);
