/* The header and sections of a perf.data in file form. */
#pragma once

#include "perfdata/description.h"
#include "stream/decoder.h"

/* A perf.data that lies in a seekable file, perhaps not at its start. */
struct pp_perf_container {
	int fd;
	uint64_t base, size;
	uint64_t data_start,
		data_end; /* the records, from `base`; the end may lie beyond the file */
};

/* Reads all but the records. False if those cannot be read; lesser damage is only reported. */
PP_CHECKED bool pp_perf_read_sections(struct pp_perf_container *file,
				      struct pp_perf_description *description,
				      struct pp_decode_context *context);
