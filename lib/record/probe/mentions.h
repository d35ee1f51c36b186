/*
 * Which units could matter to a search. Parsing all of a kernel's DWARF takes many seconds, but a
 * unit that knows a name has the offset of that string among its bytes, and few do.
 */
#pragma once

#include "record/probe/binary.h"

struct pp_mentions {
	struct pp_bytes section; /* in which they are looked for; empty if any unit could matter */
	uint8_t *wanted;         /* a bit for each offset in the strings */
	size_t strings_size;
	const char *file;
};

/* Of a function's name or glob; of a source file's path or the end of it. */
struct pp_mentions pp_mentions_of_function(const struct pp_probe_binary *binary,
					   const char *pattern);
struct pp_mentions pp_mentions_of_file(const struct pp_probe_binary *binary, const char *file);

/* False only if the unit certainly has none. */
bool pp_unit_mentions(const struct pp_mentions *mentions, Dwarf_Die *unit);

void pp_mentions_free(struct pp_mentions *mentions);
