/* All of a perf.data but its records: the events and the features, in either form. */
#pragma once

#include "format/perfdata/write_file.h"

struct pp_perf_layout {
	PP_VEC(size_t) events; /* those to declare, in the recording's order */
	size_t sideband_event; /* the owner of the records other than samples */
	/* For the file form: */
	uint64_t records_size;
	PP_VEC(uint64_t) traces; /* offsets of the AUXTRACE records among the records */
	uint64_t records_offset; /* set with the header */
};

static inline uint64_t pp_perf_event_id(size_t event)
{
	return event + 1;
}

/* The file must have samples or trace. Chooses the sample types. */
void pp_perf_layout_init(struct pp_perf_layout *layout, struct pp_perf_file *file);
void pp_perf_layout_deinit(struct pp_perf_layout *layout);

void pp_perf_add_pipe_header(struct pp_buf *out, const struct pp_perf_file *file,
			     const struct pp_perf_layout *layout);

/* What goes before and after the records of the file form. */
void pp_perf_add_file_header(struct pp_buf *out, const struct pp_perf_file *file,
			     struct pp_perf_layout *layout);
void pp_perf_add_file_features(struct pp_buf *out, const struct pp_perf_file *file,
			       const struct pp_perf_layout *layout);
