/*
 * Compiled tables, kept by build-id in $XDG_CACHE_HOME/perfpipe/unwind. A file is a head of three
 * little-endian words (magic and version; a digest of what was compiled; the CRC-32C of the rest)
 * and then the rows. The oldest files go once there are more than 256 MiB.
 */
#pragma once

#include "code/unwind/table.h"
#include "stream/notes.h"

/* The directory, made if need be, which the caller frees. NULL unless it is this user's own. */
char *pp_unwind_cache_open(void);

/*
 * Fills an empty table for a file: from the cache, or else by compiling, and then keeps it. A
 * damaged entry is replaced, with a note. `directory` may be NULL.
 */
void pp_unwind_cache_get(const char *directory, const struct pp_elf *file,
			 struct pp_unwind_table *table, struct pp_notes *notes);

/* Equal for two files only if their tables are; 0 for a file without a build-id. */
uint64_t pp_unwind_cache_digest(const struct pp_elf *file);

enum pp_unwind_cache_verdict {
	PP_CACHE_SOUND,
	PP_CACHE_STALE, /* of another version, or of another file with that build-id */
	PP_CACHE_DAMAGED,
};

/* The parser, and its inverse. The table stays empty unless the bytes are sound. */
enum pp_unwind_cache_verdict pp_unwind_cache_decode(struct pp_bytes bytes, uint64_t digest,
						    struct pp_unwind_table *table);
void pp_unwind_cache_encode(struct pp_buf *out, uint64_t digest,
			    const struct pp_unwind_table *table);
