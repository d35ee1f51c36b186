/* Which of a file's C++ functions share their name with one that has other parameters. */
#pragma once

#include "base/map.h"
#include "code/symbols/table.h"

/* All zero has not looked yet. */
struct pp_overloads {
	bool read;
	struct pp_map names; /* the hash of an overloaded name -> 1 */
};

/* Goes through the finished table when it is first given a C++ name, and demangles nothing. */
bool pp_is_overloaded(struct pp_overloads *overloads, const struct pp_symbol_table *table,
		      const char *linkage);
