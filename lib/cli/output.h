/* A tool's output: stdout or -o FILE. */
#pragma once

#include "cli/message.h"
#include "cli/options.h"
#include "format/writer.h"

enum {
	PP_OUTPUT_AUTOMATIC = -1
}; /* text to a terminal, else binary */

struct pp_output_options {
	const char *path;
	int format; /* enum pp_output_format, or PP_OUTPUT_AUTOMATIC */
	bool compress;
	const struct pp_selection *fields;
	bool quiet; /* a recorder says only what fails */
};

/* clang-format off */
#define PP_OUTPUT_FILE_OPTION(path) \
	{ "output", 'o', "FILE", "write to FILE in place of stdout", PP_OPTION_TEXT, (path) }

/* The entries of an option table for any tool that writes a stream. */
#define PP_OUTPUT_OPTIONS(options) \
	PP_OUTPUT_FILE_OPTION(&(options)->path), \
	{ "binary", 0, NULL, "write the binary stream", PP_OPTION_SET, &(options)->format, PP_OUTPUT_BINARY }, \
	{ "ndjson", 0, NULL, "write the stream as NDJSON", PP_OPTION_SET, &(options)->format, PP_OUTPUT_NDJSON }, \
	{ "text", 0, NULL, "write readable text", PP_OPTION_SET, &(options)->format, PP_OUTPUT_TEXT }, \
	{ "compress", 'z', NULL, "compress with zstd", PP_OPTION_FLAG, &(options)->compress }
/* clang-format on */

struct pp_output {
	const char *path; /* NULL or "-" for stdout */
	int fd;
	int earlier;    /* the file at `path`, if `fd` is only its replacement; else 0 */
	bool shows_cut; /* it is a stream: whoever reads it sees if it was cut */
};

/* Exits if the output at `path` is the same file as an input, which may be NULL. */
void pp_protect_input(const char *path, const char *input);

/*
 * Exits if it cannot be opened, or is among the inputs; none of those means stdin. A file that has
 * contents keeps them until the output is closed with a result.
 */
struct pp_output pp_open_output(const char *path, struct pp_operands inputs);

/* For output that is watched as it grows: the file is emptied at once. */
struct pp_output pp_open_live_output(const char *path, struct pp_operands inputs);

/* Chooses the format for a descriptor. Exits rather than send binary data to a terminal. */
struct pp_write_options pp_output_resolve(const struct pp_output_options *options, int fd);

/*
 * Whether a tool that writes this stream leaves its notes to the end of the pipeline: it does when
 * stderr is a terminal, and the binary stream goes into a pipe.
 */
bool pp_defers_notes(int fd, const struct pp_write_options *options);

/* Shows the notes of a stream that it has written: `all` on a terminal, and otherwise its `own`. */
void pp_say_stream_notes(const struct pp_notes *all, const struct pp_notes *own);

/* Whether it is a pipe whose reader has gone. */
bool pp_output_is_unread(int fd);

/*
 * Closes it, and returns the exit status. `failure` is the errno of an earlier write, or 0; a
 * closed pipe is no failure. After one, or without a result, an earlier file stays. A new file that
 * would pass for whole, though a write failed, is removed.
 */
PP_CHECKED enum pp_exit pp_close_output(struct pp_output output, int failure, bool has_result);

/* For output that is made whole first: writes or pages `text`, frees it, and closes as above. */
PP_CHECKED enum pp_exit pp_write_output(struct pp_output output, struct pp_buf *text,
					bool has_result);

/* The same for a list or a help text, to stdout. */
PP_CHECKED enum pp_exit pp_print(struct pp_buf *text);
