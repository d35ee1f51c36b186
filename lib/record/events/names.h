/* Sorted lists of names, such as a directory's. All zero is empty. */
#pragma once

#include "base/alloc.h"

struct pp_names {
	PP_VEC(char *) list;
};

void pp_names_free(struct pp_names *names);

/* Sorts, and drops repeats. */
void pp_names_sort(struct pp_names *names);

/* The entries of a directory that match a glob; none if it cannot be read. `at` as in openat(). */
struct pp_names pp_names_in(int at, const char *path, const char *glob);
