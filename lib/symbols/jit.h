/* The code that a process has made at run time, from its perf-PID.map or its jitdump. All zero is
 * empty. */
#pragma once

#include "base/pool.h"
#include "symbols/ranges.h"

struct pp_jit_code {
	uint64_t start, size;
	uint64_t time; /* when it was put there; 0 in a map */
	const char *name;
};

struct pp_jit_table {
	PP_VEC(struct pp_jit_code) code;
	struct pp_ranges ranges; /* the values are indices in `code` */
	struct pp_pool names;
	bool monotonic; /* the times are those of CLOCK_MONOTONIC */
	bool big_endian;
	uint64_t consumed; /* bytes of the file */
};

void pp_jit_table_free(struct pp_jit_table *table);

/* Each reads what the file has gained since the last call, up to its last whole entry. False if it
 * cannot be read. */
bool pp_jit_read_map(struct pp_jit_table *table, const char *path);
bool pp_jit_read_dump(struct pp_jit_table *table, const char *path);

/* The code that was last put at an address by a time, or NULL. It moves at the next reading. */
const struct pp_jit_code *pp_jit_find(const struct pp_jit_table *table, uint64_t address,
				      uint64_t time);
