/* This machine's registers, under the numbers that perf_event_open(2) gives them. */
#pragma once

#include "base/error.h"

/* Those that can be sampled; 0 on an architecture that is not known here. */
uint64_t pp_registers_all(void);

/* -1 if there is no such register. Both "di" and "rdi" are understood. */
int pp_register_named(const char *name);

/* Parses a list of names into a uint64_t mask. No list at all stands for every register. */
PP_CHECKED int pp_parse_registers(void *mask, const char *text, struct pp_error *error);
