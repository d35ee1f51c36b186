/* Looks for a program as a shell does. */
#pragma once

/*
 * `name` itself if it has a slash; else the first executable file of that name in $PATH, else the
 * first of any kind, else NULL. The caller frees.
 */
char *pp_find_program(const char *name);
