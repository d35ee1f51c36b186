/* The recorder's side of tracing only a part of a run: turns what the user named into addresses. */
#pragma once

#include "base/map.h"
#include "record/softpt/channel.h"
#include "record/softpt/files.h"
#include "stream/notes.h"

/* `filters` is a list as pp_resolve_address_filters() gives it. */
PP_CHECKED int pp_soft_scope_set_filters(struct pp_soft_scope *scope, const char *filters,
					 struct pp_error *error);

enum {
	PP_SOFT_NEAR_NAMES = 3
};

/* Looks for functions in each file that runs. All zero but for the pattern is empty. */
struct pp_soft_finder {
	const char *pattern; /* for pp_name_matches(); borrowed */

	/* Private. */
	struct pp_map files; /* a file -> first << 32 | count << 1 | 1 */
	uint32_t entry_count;
	bool overflowed;
	char *indirect; /* the name of a chosen IFUNC */
	struct pp_soft_near_name {
		char *name;
		size_t distance;
	} near[PP_SOFT_NEAR_NAMES];
};

void pp_soft_finder_free(struct pp_soft_finder *finder);

/* Adds to the channel where the chosen functions of a file begin. `file` may be NULL. */
struct pp_soft_entries pp_soft_finder_search(struct pp_soft_finder *finder,
					     struct pp_soft_channel *channel,
					     const struct pp_soft_file *file);

/* At the end: fails if no file had such a function. */
PP_CHECKED int pp_soft_finder_check(const struct pp_soft_finder *finder, struct pp_notes *notes,
				    struct pp_error *error);
