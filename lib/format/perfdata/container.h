/* The file form describes its records after them, so it is read from a file that can seek. */
#pragma once

#include "base/io/source.h"

/* A perf.data that lies in a seekable file, perhaps not at its start. */
struct pp_perf_container {
	int fd;
	bool is_copy;
	uint64_t base, size;
	/* The records, from `base`. The end may lie beyond the file. */
	uint64_t data_start, data_end;
	uint64_t extent; /* the end of the last part that its header tells of */
};

bool pp_is_perf_data(struct pp_bytes start);

/* Takes all that is left of the source: its own file if that can seek, else a copy. */
PP_CHECKED int pp_perf_container_open(struct pp_perf_container *file, struct pp_source *source,
				      struct pp_error *error);

/* Whether another recording lies beyond the extent, as when files were joined by cat. */
bool pp_perf_container_has_more(const struct pp_perf_container *file);

/* Also after a failure, or if it is all zero. */
void pp_perf_container_close(struct pp_perf_container *file);
