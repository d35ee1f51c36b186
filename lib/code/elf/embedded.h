/* The files that a stream carries in its table `files`, as formats/stream.md has it. */
#pragma once

#include "code/elf/file.h"
#include "stream/batch.h"

/* The numbers are part of the format. */
enum pp_part {
	PP_PART_BINARY = 0,
	PP_PART_DEBUG = 1,
	PP_PART_DWZ = 2,
	PP_PART_PACKAGE = 3,
	PP_PART_KALLSYMS = 4,
};

#define PP_EMBEDDED_SIZE_MAX (UINT64_C(4) << 30)

enum {
	PP_PIECE_SIZE = 4 << 20
};

/* What a dwz file is listed under, which the caller frees. */
char *pp_embedded_build_id_key(struct pp_bytes build_id);

/* What a module's files are listed under, which the caller frees: its build-id, if it has one. */
char *pp_embedded_key(const struct pp_defs *defs, struct pp_module module);

struct pp_piece {
	const char *key;
	enum pp_part part;
	uint64_t file_size, offset;
	struct pp_bytes bytes; /* PP_PIECE_SIZE of them, except at the end */
};

/* Compresses it into a new row. */
void pp_piece_append(struct pp_batch *batch, const struct pp_piece *piece);

/* The files that have been read. They stay compressed until they are opened. */
struct pp_embedded;

struct pp_embedded *pp_embedded_create(void);
void pp_embedded_destroy(struct pp_embedded *embedded);

/* Takes a batch of that table. A file that comes again replaces the first. */
void pp_embedded_take(struct pp_embedded *embedded, const struct pp_batch *batch);

/* From here on, `embedded` may be NULL. */

bool pp_embedded_is_empty(const struct pp_embedded *embedded);

/* 0 if there is no such file; otherwise a number that changes when the file is replaced. */
uint64_t pp_embedded_serial(const struct pp_embedded *embedded, const char *key, enum pp_part part);

/* A temporary file with the content, or -1. `error` is set unless the stream has no such file. */
int pp_embedded_unpack(const struct pp_embedded *embedded, const char *key, enum pp_part part,
		       struct pp_error *error);

/* The same as an ELF file, which is called `name`; or NULL. */
struct pp_elf *pp_embedded_open(const struct pp_embedded *embedded, const char *key,
				enum pp_part part, const char *name, struct pp_error *error);
