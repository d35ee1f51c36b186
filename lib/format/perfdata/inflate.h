/* The records inside perf's compressed records: one zstd stream, cut anywhere. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* All zero is a fresh stream. */
struct pp_inflater {
	struct ZSTD_DCtx_s *zstd;
	struct pp_bytes packed; /* set this to each compressed payload, once the last is used up */
	struct pp_buf plain;
	size_t start;
};

void pp_inflater_free(struct pp_inflater *inflater);

/* Returns 1 with a record that lasts until the next call, 0 when `packed` is used up, or -1. */
PP_CHECKED int pp_inflater_next(struct pp_inflater *inflater, bool big_endian,
				struct pp_bytes *record, struct pp_error *error);

static inline bool pp_inflater_holds_part(const struct pp_inflater *inflater)
{
	return inflater->start < inflater->plain.size;
}
