/* Lets a tool read its inputs more than once: what comes from a pipe waits in a temporary file. */
#pragma once

#include "cli/options.h"
#include "format/reader.h"

/* All zero opens each input as it is. */
struct pp_spool {
	PP_VEC(int) copies; /* by input: a file that holds what a pipe gave, or 0 */
	int64_t stdin_start;
};

void pp_spool_free(struct pp_spool *spool);

/* Reads each pipe to its end, unless that is done. Exits if it cannot, and blames `option`. */
void pp_spool_fill(struct pp_spool *spool, struct pp_operands files, const char *option);

/* Opens an input, or its copy, at its start. `path` is "-" for stdin. */
struct pp_reader *pp_spool_open(const struct pp_spool *spool, size_t index, const char *path,
				struct pp_defs *defs, const struct pp_read_options *options);
