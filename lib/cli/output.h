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

/* The descriptor for `path`; stdout for NULL or "-". Exits if it cannot be opened, or is among the
 * inputs. */
int pp_open_output(const char *path, struct pp_operands inputs);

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
 * Closes the descriptor. Reports `failure`, the errno of an earlier write or 0, or else a failed
 * close, and removes the file, which would pass for whole. A closed pipe is no failure. Returns
 * the exit status.
 */
PP_CHECKED enum pp_exit pp_close_output(const char *path, int fd, int failure);

/* The same, but binary and NDJSON are kept: whoever reads them sees that they were cut. */
PP_CHECKED enum pp_exit pp_close_stream(const char *path, int fd, enum pp_output_format format,
					int failure);

/* For output that is made whole first: writes or pages `text`, frees it, and closes as above. */
PP_CHECKED enum pp_exit pp_write_output(const char *path, int fd, struct pp_buf *text);
