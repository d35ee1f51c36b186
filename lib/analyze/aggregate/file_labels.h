/*
 * A source file is shown by its base name, until another file has the same. Then each gets as many
 * of its directories as tell it apart: net/util.c and disk/util.c.
 */
#pragma once

#include "base/map.h"
#include "base/pool.h"

struct pp_labelled_file {
	uint32_t earlier;   /* the file with the same base name that came before it, or 0 */
	size_t directories; /* to be shown */
};

/* All zero is empty. */
struct pp_file_labels {
	struct pp_pool paths;
	PP_VEC(struct pp_labelled_file) files; /* by id in `paths` */
	struct pp_map latest;                  /* the hash of a base name -> a file */
};

void pp_file_labels_free(struct pp_file_labels *labels);

/* Returns the file's id. Sets `changed` if that has made the label of another longer. */
uint32_t pp_file_labels_add(struct pp_file_labels *labels, const char *path, bool *changed);

const char *pp_file_path(const struct pp_file_labels *labels, uint32_t file);

/* The directories to show before the base name, with their last slash. */
struct pp_bytes pp_file_label_prefix(const struct pp_file_labels *labels, uint32_t file);

/*
 * Two builds lie in different directories. The path among `known` that is the same source as `path`
 * among `run`, as each is the other's closest by their ends; or else `path`.
 */
const char *pp_file_counterpart(const struct pp_file_labels *known,
				const struct pp_file_labels *run, const char *path);
