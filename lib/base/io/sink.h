/*
 * Buffered output to a descriptor, with optional zstd compression. Append to `buf`, then commit.
 * The first failed write is remembered, and later output is discarded.
 */
#pragma once

#include "base/buf.h"

struct pp_sink {
	struct pp_buf buf;
	int fd;
	int failure;      /* the errno of the first failed write, or 0 */
	uint64_t written; /* bytes that reached the descriptor */
	struct ZSTD_CCtx_s *zstd;
	struct pp_buf packed;
};

/* Borrows `fd`. */
void pp_sink_init(struct pp_sink *sink, int fd, bool compress);

/* Writes what is left and frees the buffers. `failure` and `written` stay valid. */
void pp_sink_finish(struct pp_sink *sink);

/* Writes the buffer if it is large. */
void pp_sink_commit(struct pp_sink *sink);

/* Makes everything so far readable at the other end. */
void pp_sink_flush(struct pp_sink *sink);
