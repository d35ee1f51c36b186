/*
 * Where a recording goes: stdout, or a private file. Open it first; then either abandon it, which
 * leaves an earlier recording as it was, or begin, put items and finish. Last, deinit.
 */
#pragma once

#include "cli/embed.h"
#include "stream/reset.h"

struct destination {
	struct pp_defs defs;
	struct pp_reset reset;
	struct pp_meta meta; /* describes this machine; may be added to until the beginning */
	bool is_stdout;      /* so the workload's own output must go elsewhere */
	bool absorbs_stalls; /* set before the beginning, if the source cannot wait for a reader */
	enum pp_embed_level embed; /* likewise */

	/* Private. */
	const char *path;
	int fd, write_failure;
	bool created, quiet;
	struct pp_write_options format;
	struct pp_notes notes;
	struct pp_writer *writer;
	struct pp_spool *spool;
	struct embedding *embedding;
};

/* Exits if the file cannot be written. `argv` is our own, for the header. It must not move. */
void destination_open(struct destination *destination, const struct pp_output_options *options,
		      char *const *argv);
void destination_deinit(struct destination *destination);

/* The recording could not start. */
void destination_abandon(struct destination *destination);

/* The recording has started: empties the file, and writes the header. */
void destination_begin(struct destination *destination);

/* Any item but a header or an end. After a reset, `defs` hold only what was carried. */
void destination_put(struct destination *destination, const struct pp_item *item);

/* False once a write has failed or the reader has gone: stop recording. */
bool destination_takes_more(struct destination *destination);

/*
 * Ends the stream, as incomplete if `error` holds a failure. Says that failure, the notes, and
 * "SUMMARY, 1.234 MB". Returns whether the recording is whole.
 */
PP_CHECKED bool destination_finish(struct destination *destination, const struct pp_error *error,
				   const char *summary);
