/* The code that a process has made at run time, from its perf-PID.map or its jitdump. All zero is
 * empty. */
#pragma once

#include "base/map.h"
#include "base/pool.h"
#include "base/ranges.h"
#include "code/symbols/jitdump.h"

struct pp_jit_code {
	uint64_t start, size;
	uint64_t time; /* when it was put there; 0 in a map */
	const char *name;
	size_t first_line, line_count; /* in the table's `lines` */
	struct pp_bytes eh_frame;
};

/* It holds from `offset` in its code until the next one. */
struct pp_jit_line {
	uint64_t offset;
	uint32_t line;
	const char *file;
};

struct pp_jit_table {
	PP_VEC(struct pp_jit_code) code;
	struct pp_ranges ranges; /* the values are indices in `code` */
	struct pp_map latest;    /* start -> 1 + index in `code`; made when code first moves */
	size_t indexed;
	struct pp_pool names;
	PP_VEC(struct pp_jit_line) lines;
	struct pp_jit_code announced; /* the address and lines of code that is about to be loaded */
	struct pp_bytes announced_eh_frame;
	bool exact_offsets; /* those of the lines make no allowance for an ELF header */
	struct pp_jitdump_header header;
	uint64_t consumed;    /* bytes of the file */
	uint64_t latest_time; /* of a record */
	bool unfinished; /* the file is empty or ends within an entry, so its writer has more in a
			    buffer */
};

void pp_jit_table_free(struct pp_jit_table *table);

/* Each reads what the file has gained since the last call, up to its last whole entry. False if it
 * cannot be read. */
bool pp_jit_read_map(struct pp_jit_table *table, const char *path);
bool pp_jit_read_dump(struct pp_jit_table *table, const char *path);

/* The code that was last put at an address by a time, or NULL. It moves at the next reading. */
const struct pp_jit_code *pp_jit_find(const struct pp_jit_table *table, uint64_t address,
				      uint64_t time);

/* The source line of an address in the code, or NULL. */
const struct pp_jit_line *pp_jit_find_line(const struct pp_jit_table *table,
					   const struct pp_jit_code *code, uint64_t address);
