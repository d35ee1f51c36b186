/*
 * Reads and writes perfpipe streams from C. libperfpipe(3) is the manual.
 *
 *	cc filter.c $(pkg-config --cflags --libs perfpipe)
 *
 * A program written against this header builds and works with every later one. Nothing here prints
 * or exits, except that running out of memory ends the process. A reader, with its fields and its
 * writer, belongs to one thread at a time.
 */
#ifndef PERFPIPE_H
#define PERFPIPE_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct perfpipe_reader;
struct perfpipe_field;
struct perfpipe_writer;

/* Reading */

/*
 * Opens a binary or NDJSON stream, or a perf.data; "-" is standard input. Never NULL: an input that
 * cannot be read is reported by perfpipe_read().
 */
struct perfpipe_reader *perfpipe_open(const char *path);

/* Also frees its fields. Finish its writer first. */
void perfpipe_close(struct perfpipe_reader *reader);

/*
 * Moves to the next record. Returns 1, or 0 at the end. Returns -1 in place of 0 if the input was
 * cut or damaged, an earlier tool failed, or no record had a field that was asked for; all that
 * could be read has been given. It also stops, with -1, once its writer has failed.
 */
int perfpipe_read(struct perfpipe_reader *reader);

/* Why perfpipe_read() returned -1; "" before that. */
const char *perfpipe_error(const struct perfpipe_reader *reader);

/* What the stream has said so far of lost samples and the like: a line for each note, or "". */
const char *perfpipe_notes(struct perfpipe_reader *reader);

/*
 * A record may stand for several that agree in all the fields that were asked for: summed samples,
 * or a run of instructions of an exact trace. These give how many, and their period together.
 */
uint64_t perfpipe_count(const struct perfpipe_reader *reader);
uint64_t perfpipe_period(const struct perfpipe_reader *reader);

/* Fields */

/* By any name that --sort takes. Ask for all of them before the first read; after it, NULL. */
struct perfpipe_field *perfpipe_field(struct perfpipe_reader *reader, const char *name);

/* False if the record lacks it, or it is text. Times are nanoseconds; cast a signed field back. */
bool perfpipe_number(struct perfpipe_field *field, uint64_t *value);

/* As rec-cat -F prints it, unescaped; NULL if the record lacks it. Valid until the next read. */
const char *perfpipe_text(struct perfpipe_field *field);

/* Writing */

/*
 * Writes to `fd`, which it leaves open. `format` is "binary" or "ndjson"; any other gives NULL.
 *
 * With a `source`, all but its records passes on by itself: headers, notes, undecoded trace, and
 * the news that it failed. A reader can have one writer, made before the first read; else NULL.
 */
struct perfpipe_writer *perfpipe_create(int fd, const char *format, struct perfpipe_reader *source);

/* Passes on the source's present record, whole. */
void perfpipe_keep(struct perfpipe_writer *writer);

/* Build a new record. The names and their meaning are those of the keys of NDJSON input. */
void perfpipe_set_number(struct perfpipe_writer *writer, const char *name, uint64_t value);
void perfpipe_set_text(struct perfpipe_writer *writer, const char *name, const char *value);

/* Writes that record, and begins another. Returns 0, or an errno: EINVAL if it was refused. */
int perfpipe_write(struct perfpipe_writer *writer);

/*
 * Ends the stream and frees the writer. With a `failure`, or after a refused record, the tools that
 * follow say why the stream is incomplete, and exit with 1. Returns 0, or the errno of a write.
 */
int perfpipe_finish(struct perfpipe_writer *writer, const char *failure);

#ifdef __cplusplus
}
#endif

#endif
