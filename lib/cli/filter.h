/*
 * The skeleton of a tool that reads a stream and writes one:
 *
 *	pp_filter_open(&filter, files, &read_options, &output_options);
 *	while (pp_filter_next(&filter, &item)) {
 *		... change the item, or put others before it ...
 *		pp_filter_put(&filter, &item);
 *	}
 *	return pp_filter_close(&filter);
 */
#pragma once

#include "cli/input.h"
#include "cli/output.h"

struct pp_filter {
	struct pp_input input;
	struct pp_write_options output;
	bool trace_used; /* the tool decodes trace bytes, and sees to any note about them */

	struct pp_output file;
	int write_failure;
	struct pp_writer *writer;
	struct pp_error failure;
	struct pp_notes sent;
};

/* `filter` must not move afterwards. Rows are only ever opaque if the output is binary. */
void pp_filter_open(struct pp_filter *filter, struct pp_operands files,
		    const struct pp_read_options *read, const struct pp_output_options *output);

/* Applies --time to the records that are put, not to those that are read. */
void pp_filter_limit_output_time(struct pp_filter *filter, const struct pp_time_range *range);

/* False at the end of the input, or once the output has failed. */
PP_CHECKED bool pp_filter_next(struct pp_filter *filter, struct pp_item *item);

void pp_filter_put(struct pp_filter *filter, const struct pp_item *item);

/* Sends and clears a batch of the tool's own. */
void pp_filter_put_rows(struct pp_filter *filter, struct pp_batch *batch);

/* Sends and clears notes of the tool's own. They are also shown when the tool ends. */
void pp_filter_put_notes(struct pp_filter *filter, struct pp_notes *notes);

/* Reports that the tool's own work failed. The next end item, and the exit status, will say so. */
void pp_filter_fail(struct pp_filter *filter, const char *problem);

/* Shows the notes, and returns the exit status. */
PP_CHECKED int pp_filter_close(struct pp_filter *filter);
