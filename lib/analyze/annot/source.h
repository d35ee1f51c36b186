/* Finds source files, wherever they have moved to, and serves their lines. */
#pragma once

#include "stream/notes.h"

struct pp_source_search {
	const char *const *maps; /* each OLD=NEW */
	size_t map_count;
	const char *const *directories;
	size_t directory_count;
	const char *symfs;
};

/* Reads the file from where the search says that it is now, if it is there. */
PP_CHECKED bool pp_find_moved_source(const struct pp_source_search *search, const char *path,
				     struct pp_buf *text);

struct pp_source_file {
	struct pp_buf text;
	PP_VEC(struct pp_bytes) lines;
	bool found;
};

/* All zero but for `search` and `notes` is empty. */
struct pp_sources {
	struct pp_source_search search;
	struct pp_notes *notes;
	struct pp_pool paths;
	PP_VEC(struct pp_source_file) files;
};

void pp_sources_free(struct pp_sources *sources);

/*
 * The line, from 1, without its ending; no data if it cannot be had. `built` is the time of the
 * binary in nanoseconds, or 0. Missing and newer files get a note.
 */
struct pp_bytes pp_source_line(struct pp_sources *sources, const char *path, uint32_t line,
			       uint64_t built);
