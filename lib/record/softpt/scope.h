/* The recorder's side of tracing only a part of a run: turns what the user named into addresses. */
#pragma once

#include "base/map.h"
#include "code/symbols/finder.h"
#include "record/softpt/channel.h"
#include "record/softpt/files.h"

/* `filters` is a list as pp_resolve_address_filters() gives it. */
PP_CHECKED int pp_soft_scope_set_filters(struct pp_soft_scope *scope, const char *filters,
					 struct pp_error *error);

/* Looks for functions in each file that runs. All zero but for the pattern is empty. */
struct pp_soft_finder {
	struct pp_finder names;

	/* Private. */
	struct pp_map files; /* a file -> first << 32 | count << 1 | 1 */
	uint32_t entry_count;
	bool overflowed;
};

void pp_soft_finder_free(struct pp_soft_finder *finder);

/* Adds to the channel where the chosen functions of a file begin. `file` may be NULL. */
struct pp_soft_entries pp_soft_finder_search(struct pp_soft_finder *finder,
					     struct pp_soft_channel *channel,
					     const struct pp_soft_file *file);

/* At the end: fails if no file had such a function. */
PP_CHECKED int pp_soft_finder_check(const struct pp_soft_finder *finder, struct pp_notes *notes,
				    struct pp_error *error);
