/* Sets of CPUs, processes or threads, kept in rising order. All zero is empty. */
#pragma once

#include "base/alloc.h"

struct pp_numbers {
	PP_VEC(int) list;
};

void pp_numbers_free(struct pp_numbers *set);
bool pp_numbers_has(const struct pp_numbers *set, int number);
void pp_numbers_add(struct pp_numbers *set, int number);

/* Adds a list such as "0,2-5". */
PP_CHECKED bool pp_numbers_parse(struct pp_numbers *set, const char *text);

/* Adds the entries of a directory that are numbers. False if it cannot be read. */
bool pp_numbers_in_directory(struct pp_numbers *set, const char *path);

void pp_online_cpus(struct pp_numbers *set);

/* Adds a process's threads. False if there is no such process. */
bool pp_threads_of(struct pp_numbers *set, int pid);
