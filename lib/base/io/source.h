/* Buffered input from a descriptor, with look-ahead and optional zstd decompression. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#include <signal.h>

/* The first four bytes of a zstd frame, little-endian; skippable frames vary in the low nibble. */
#define PP_ZSTD_MAGIC 0xfd2fb528u
#define PP_ZSTD_SKIPPABLE_MAGIC 0x184d2a50u

struct pp_source {
	int fd;
	bool regular; /* the descriptor is a regular file */
	bool ended;
	bool owns_fd;
	uint64_t offset;       /* of the next byte, after decompression */
	uint64_t bytes_read;   /* from the descriptor, before decompression */
	struct pp_error error; /* why the input ended, if it did not end normally */
	const volatile sig_atomic_t *interrupt;

	struct pp_buf window;
	size_t start;
	struct pp_unzstd *unzstd;
};

/*
 * Borrows `fd`. Once *interrupt (optional) is set, a regular file ends with an error; a pipe is
 * still drained, as its writer was interrupted too and has last words.
 */
void pp_source_init(struct pp_source *source, int fd, const volatile sig_atomic_t *interrupt);
void pp_source_deinit(struct pp_source *source);

/* Treats everything from here on as zstd frames. Offsets restart at 0. */
void pp_source_decompress(struct pp_source *source);

/* Moves within an uncompressed regular file. */
void pp_source_seek(struct pp_source *source, uint64_t offset);

/* Goes on in another file, from `offset`. It has its own descriptor for that. */
void pp_source_switch(struct pp_source *source, int fd, uint64_t offset);

/* Whether the next read of the descriptor would wait. */
bool pp_source_would_block(const struct pp_source *source);

void pp_source_fill(struct pp_source *source, size_t wanted);

/*
 * All the buffered bytes: at least `wanted` of them unless the input ends first. They last until
 * the next peek.
 */
static inline struct pp_bytes pp_source_peek(struct pp_source *source, size_t wanted)
{
	if (source->window.size - source->start < wanted)
		pp_source_fill(source, wanted);
	return (struct pp_bytes){ source->window.data + source->start,
				  source->window.size - source->start };
}

/* Consumes bytes that were peeked. */
static inline void pp_source_skip(struct pp_source *source, size_t size)
{
	source->start += size;
	source->offset += size;
}
