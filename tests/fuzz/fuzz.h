/* What the fuzz targets share. */
#pragma once

#include "base/buf.h"

/* libFuzzer's side. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
				 size_t other_size, uint8_t *out, size_t room, unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* A path at which `bytes` can be read, until the next call. */
const char *fuzz_file(struct pp_bytes bytes);

/* The input as a C string, which the caller frees. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
	return pp_strndup(size ? (const char *)data : "", size);
}

/*
 * Runs a tool's main() in this process, and returns its exit status. The words of `command` are
 * separated by single spaces; the word @ names `input`, which is also on stdin. Aborts if the tool
 * writes a stream that is damaged.
 */
int fuzz_tool(const char *command, struct pp_bytes input);

/*
 * Runs one of the commands. The size of the input chooses, so that every input, and every finding,
 * is an ordinary file that the real tool takes.
 */
void fuzz_one_of(const char *const *commands, size_t count, struct pp_bytes input);

/* Gives a recording to one of the tools, with one choice of options. */
void fuzz_recording(struct pp_bytes input);

/* A container of pieces that carry their own size, such as frames, records or lines. */
struct fuzz_container {
	size_t start; /* of the first piece */
	/* The size of the piece that `rest` begins with, or 0 if there is no whole one. */
	size_t (*measure)(struct pp_bytes rest);
	/* Appends a piece that is changed but well formed. */
	void (*mutate)(struct pp_buf *out, struct pp_bytes piece, unsigned int *seed);
};

/* Changes, repeats, moves or drops a piece; now and then damages the container itself. */
size_t fuzz_mutate(const struct fuzz_container *container, uint8_t *data, size_t size, size_t room,
		   unsigned int seed);

/* Puts some pieces of `other` among those of `base`. */
size_t fuzz_cross(const struct fuzz_container *container, struct pp_bytes base,
		  struct pp_bytes other, uint8_t *out, size_t room, unsigned int seed);

/* Appends `bytes` after one of libFuzzer's mutations. */
void fuzz_add_mutated(struct pp_buf *out, struct pp_bytes bytes);

/* A number that is likely to lie at the edge of some range. */
uint64_t fuzz_edge_number(unsigned int *seed);
