/* A tool's input: the files named, else stdin, one after the other, with problems reported. */
#pragma once

#include "cli/message.h"
#include "cli/options.h"
#include "cli/time_limit.h"
#include "format/reader.h"
#include "stream/reset.h"

struct pp_input {
	struct pp_defs defs;
	const char *name;            /* of the file being read */
	struct pp_notes notes;       /* all that have passed */
	struct pp_notes local_notes; /* those that this tool has found */
	int output_fd; /* if set: once nobody reads it, an endless input ends the tool as a write
				  would */
	bool defers; /* see pp_defers_notes(); that goes for the failure of an earlier stage too */
	struct pp_id_holder holders[2]; /* the tool sets as many as it has */
	enum pp_exit status;
	uint64_t batches;            /* of records */
	char undecoded[PP_NAME_MAX]; /* the type of any trace bytes that have passed */

	struct pp_operands files;
	size_t opened;
	struct pp_read_options options;
	struct pp_reader *reader;
	struct pp_pipe_copies copies;
	struct pp_time_limit time;
	struct pp_error failure;
	struct pp_embedded *embedded;
	bool released; /* the last item ended the ids */
	bool is_preview;
	bool has_rows;         /* the stream at hand */
	bool salvaged, unread; /* a stream has failed after some rows; before any */
	uint64_t totals[4];    /* of the columns that are summed */
};

/* `input` must not move afterwards. Ctrl-C is caught from here on. */
void pp_input_open(struct pp_input *input, struct pp_operands files,
		   const struct pp_read_options *options);
void pp_input_close(struct pp_input *input);

/*
 * Opens the same files for a pass before that of `input`, which is left to report their faults.
 * `option` is what needs two passes, for a message.
 */
void pp_input_open_preview(struct pp_input *preview, struct pp_input *input, const char *option);

/* From now on, keeps the files that the input carries. The result lasts as long as the input. */
const struct pp_embedded *pp_input_keep_files(struct pp_input *input);

/* Before the first item: gives only the records within --time. */
void pp_input_limit_time(struct pp_input *input, const struct pp_time_range *range);

/* In place of that, for a tool that applies the range itself. */
struct pp_time_window pp_input_resolve_time(struct pp_input *input,
					    const struct pp_time_range *range);

/* An end item that has failed is reported, sets the status, and is reworded for the next tool. */
PP_CHECKED bool pp_input_next(struct pp_input *input, struct pp_item *item);

/*
 * Whether what was made of it should replace an earlier result: nothing failed, or only streams
 * that were cut or damaged after some of their rows.
 */
bool pp_input_gave_result(const struct pp_input *input);

/* When the file being read was last written, in nanoseconds; 0 for a pipe. */
uint64_t pp_input_time_written(const struct pp_input *input);

/*
 * For the last tool of a pipeline, at the end: adds a note if trace bytes went by undecoded, and
 * fails if pt-decode was left out and there was nothing else to show.
 */
void pp_input_check_decoded(struct pp_input *input);
