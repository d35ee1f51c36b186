/*
 * New contents for a file, kept without a name until they are whole. So whatever ends the writer
 * leaves the file as it was, and nothing beside it.
 */
#pragma once

#include "base/error.h"

/* The descriptor to write them to, or -1. Closing it is all that it takes to give up. */
PP_CHECKED int pp_replacement_open(const char *path, struct pp_error *error);

/* Puts them in place of `original`, which is open for writing. On failure, sets errno. */
PP_CHECKED int pp_replacement_commit(int replacement, const char *path, int original);
