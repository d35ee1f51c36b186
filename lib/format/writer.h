/* The one writer: items in, any of the three output forms out. */
#pragma once

#include "stream/fields/selection.h"
#include "stream/item.h"

enum pp_output_format {
	PP_OUTPUT_BINARY,
	PP_OUTPUT_NDJSON,
	PP_OUTPUT_TEXT,
};

struct pp_write_options {
	enum pp_output_format format;
	bool compress;
	const struct pp_selection *fields; /* for text; NULL for the default layout */
};

struct pp_writer;

/* Borrows all three. */
struct pp_writer *pp_writer_create(int fd, const struct pp_defs *defs,
				   const struct pp_write_options *options);

/*
 * Give a header first and an end last. After a reset or an end, the caller must start `defs`
 * afresh, as a reader does. Returns 0, or the errno of the first write that failed.
 */
PP_CHECKED int pp_writer_put(struct pp_writer *writer, const struct pp_item *item);

/* Writes what is left and frees the writer. Returns as pp_writer_put() does. `size` is optional. */
PP_CHECKED int pp_writer_close(struct pp_writer *writer, uint64_t *size);
