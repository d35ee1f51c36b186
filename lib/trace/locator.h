/*
 * Turns the addresses in a trace into locations, at the rate at which hardware makes them.
 *
 * Locations are not interned: a cache finds the recent ones, and any other is defined again.
 * Data addresses that repeat at all are few, so theirs is small enough to stay in the CPU's own.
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
	PP_CODE_CACHE_SIZE = 1 << 15,
	PP_DATA_CACHE_SIZE = 1 << 9,
};

struct pp_located {
	uint64_t address;
	uint64_t context; /* the layout and the cpumode */
	int32_t pid;
	pp_id location;
};

struct pp_locator {
	struct pp_history *history;
	struct pp_defs *defs;
	struct pp_located code[PP_CODE_CACHE_SIZE], data[PP_DATA_CACHE_SIZE];
};

/* Also needed whenever the definitions have been dropped. */
void pp_locator_init(struct pp_locator *locator, struct pp_history *history, struct pp_defs *defs);

static inline enum pp_cpumode pp_cpumode_of_address(uint64_t address)
{
	return address >> 63 ? PP_CPUMODE_KERNEL : PP_CPUMODE_USER;
}

/* Neighbouring instructions get neighbouring slots, so hot code takes few of the CPU's lines. */
static inline size_t pp_locator_slot(uint64_t address, uint64_t layout)
{
	return (address >> 2) +
	       (((address >> 11 << 2 | (address & 3)) + (layout << 40)) * 0x9e3779b97f4a7c15 >> 49);
}

/* Without the cache. */
pp_id pp_locate_anew(struct pp_locator *locator, const struct pp_place *place, uint64_t address,
		     enum pp_cpumode cpumode, enum pp_role role);

static inline pp_id pp_locate(struct pp_locator *locator, const struct pp_place *place,
			      uint64_t address, enum pp_cpumode cpumode, enum pp_role role)
{
	const bool kernel = address >> 63;
	const int32_t pid = kernel ? PP_KERNEL_PID : place->pid;
	const uint64_t layout =
		kernel ? pp_history_layout(locator->history, pid, place->time) : place->layout;
	const uint64_t context = layout << 3 | cpumode;
	const size_t slot = pp_locator_slot(address, layout);
	struct pp_located *known = role == PP_ROLE_DATA ? &locator->data[slot % PP_DATA_CACHE_SIZE]
							: &locator->code[slot % PP_CODE_CACHE_SIZE];

	if (known->address == address && known->context == context && known->pid == pid &&
	    known->location)
		return known->location;

	const pp_id location = pp_locate_anew(locator, place, address, cpumode, role);

	*known = (struct pp_located){ address, context, pid, location };
	return location;
}
