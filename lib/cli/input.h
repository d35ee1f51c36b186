/* A tool's input: the files named, else stdin, one after the other, with problems reported. */
#pragma once

#include "cli/message.h"
#include "cli/options.h"
#include "reader/reader.h"

struct pp_input {
	struct pp_defs defs;
	const char *name;            /* of the file being read */
	struct pp_notes notes;       /* all that have passed */
	struct pp_notes local_notes; /* those that no earlier tool has shown */
	struct pp_notes shown;       /* those that the tool before shows at `notes_fd` */
	int notes_fd;  /* where this tool shows notes: stderr, unless set before reading. With
 -1 it shows them all, whatever the tool before does. */
	int output_fd; /* if set: once nobody reads it, an endless input ends the tool as a write
			  would */
	bool passes_failures; /* a later tool will say that an earlier stage failed */
	enum pp_exit status;
	uint64_t batches;            /* of records */
	char undecoded[PP_NAME_MAX]; /* the type of any trace bytes that have passed */

	struct pp_operands files;
	size_t opened;
	struct pp_read_options options;
	struct pp_reader *reader;
	struct pp_error failure;
	bool handed_over;            /* see cli/handover.h */
	struct pp_notes unconfirmed; /* `shown`, once the stream has reached its end */
};

/* `input` must not move afterwards. Ctrl-C is caught from here on. */
void pp_input_open(struct pp_input *input, struct pp_operands files,
		   const struct pp_read_options *options);
void pp_input_close(struct pp_input *input);

/* An end item that has failed is reported, sets the status, and is reworded for the next tool. */
PP_CHECKED bool pp_input_next(struct pp_input *input, struct pp_item *item);

/* Prints those of `notes` that the tool before does not. */
void pp_input_say_notes(const struct pp_input *input, const struct pp_notes *notes);

/* When the file being read was last written, in nanoseconds; 0 for a pipe. */
uint64_t pp_input_time_written(const struct pp_input *input);

/*
 * For the last tool of a pipeline, at the end: adds a note if trace bytes went by undecoded, and
 * fails if pt-decode was left out and there was nothing else to show.
 */
void pp_input_check_decoded(struct pp_input *input);
