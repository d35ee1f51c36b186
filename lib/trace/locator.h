/*
 * Turns the addresses in a trace into locations, at the rate at which hardware makes them.
 *
 * Data addresses seldom repeat, so locations are not interned: a small cache finds the recent
 * ones, and any other is defined again. All zero is empty.
 */
#pragma once

#include "history/history.h"

/* A process at a moment. */
struct pp_place {
	int32_t pid;
	uint64_t time;
	uint64_t layout; /* pp_history_layout() */
};

enum {
	PP_LOCATOR_BITS = 15
};

struct pp_locator {
	struct pp_located {
		uint64_t address, layout;
		int32_t pid;
		pp_id location;
	} code[1 << PP_LOCATOR_BITS], data[1 << PP_LOCATOR_BITS];
};

static inline enum pp_cpumode pp_cpumode_of_address(uint64_t address)
{
	return address >> 63 ? PP_CPUMODE_KERNEL : PP_CPUMODE_USER;
}

/* `location` has its address, cpumode and role; the mapping is found. */
pp_id pp_locate(struct pp_locator *locator, struct pp_history *history, struct pp_defs *defs,
		const struct pp_place *place, struct pp_location location);
