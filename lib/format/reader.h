/* The one reader: binary, NDJSON or perf.data, with or without zstd around it, as items. */
#pragma once

#include "stream/item.h"

struct pp_reader;

/*
 * Reads `path`, or standard input if that is "-". It cannot fail: an input that cannot be read
 * gives a header and an end that says why. `defs` must be fresh; the reader adds to them, and
 * starts them afresh in the call after a reset or an end.
 */
struct pp_reader *pp_reader_open(const char *path, struct pp_defs *defs,
				 const struct pp_read_options *options);
/* The same for a descriptor, which it borrows. */
struct pp_reader *pp_reader_open_fd(int fd, struct pp_defs *defs,
				    const struct pp_read_options *options);
void pp_reader_close(struct pp_reader *reader);

/* False once the input has no more streams. */
PP_CHECKED bool pp_reader_next(struct pp_reader *reader, struct pp_item *item);

bool pp_reader_is_of_file(const struct pp_reader *reader);

/* Whether it reads a file, and has been told to stop. */
bool pp_reader_is_interrupted(const struct pp_reader *reader);

/* Brings forward the next reset that the option `reset_after` allows. */
void pp_reader_ask_for_reset(struct pp_reader *reader);
