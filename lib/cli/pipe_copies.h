/* Lets a tool read its inputs more than once: what comes from a pipe waits in a temporary file. */
#pragma once

#include "cli/options.h"
#include "format/reader.h"

/* All zero opens each input as it is. */
struct pp_pipe_copies {
	PP_VEC(int) fds; /* by input: a file that holds what a pipe gave, or 0 */
	int64_t stdin_start;
};

void pp_pipe_copies_free(struct pp_pipe_copies *copies);

/* Reads each pipe to its end, unless that is done. Exits if it cannot, and blames `option`. */
void pp_pipe_copies_make(struct pp_pipe_copies *copies, struct pp_operands files,
			 const char *option);

/* Opens an input, or its copy, at its start. `path` is "-" for stdin. */
struct pp_reader *pp_pipe_copies_open(const struct pp_pipe_copies *copies, size_t index,
				      const char *path, struct pp_defs *defs,
				      const struct pp_read_options *options);
