/*
 * Turns addresses into locations, at the rate at which hardware makes them: caches find the recent
 * ones. Data that nothing could name byte by byte, as in the heap, shares its region's location.
 */
#pragma once

#include "base/map.h"
#include "history/history.h"

/* A process at a moment. */
struct pp_place {
	int32_t pid;
	uint64_t time;
	/* Equal for two places only if their addresses mean the same: all of them, or the kernel's.
	 */
	uint64_t view, kernel_view;
};

/* From the pp_history_layout() of the process and of the kernel. */
static inline struct pp_place pp_place_from(int32_t pid, uint64_t time, uint64_t layout,
					    uint64_t kernel_layout)
{
	/* Layouts are numbered from one counter, so each later change gives a larger maximum. */
	return (struct pp_place){ pid, time, PP_MAX(layout, kernel_layout) << 22 ^ (uint32_t)pid,
				  kernel_layout };
}

enum pp_address_source {
	PP_SAMPLED, /* locations are interned */
	/* What has left the cache is defined again. The kernel's mappings hold the files of --elf.
	 */
	PP_TRACED,
};

enum {
	PP_CODE_CACHE_SIZE = 1 << 17,
	PP_DATA_CACHE_SIZE = 1 << 9, /* few addresses repeat, so it is to stay in the CPU's cache */
	PP_REGION_CACHE_SIZE = 1 << 8,
};

struct pp_known_location {
	uint64_t address, context;
	pp_id location;
};

/* Addresses that share a location. */
struct pp_known_region {
	uint64_t start, size, context;
	uint64_t first; /* the displaced location of `start` */
};

struct pp_locator {
	struct pp_history *history;
	struct pp_defs *defs;
	enum pp_address_source source;
	struct pp_known_location *code, data[PP_DATA_CACHE_SIZE];
	struct pp_known_region regions[PP_REGION_CACHE_SIZE];
	struct pp_map region_locations; /* mapping and cpumode, address -> id */
};

/* Borrows `history` and `defs`. Start afresh whenever the definitions have been dropped. */
void pp_locator_init(struct pp_locator *locator, struct pp_history *history, struct pp_defs *defs,
		     enum pp_address_source source);
void pp_locator_deinit(struct pp_locator *locator);

/* For places in the past: call when the history has grown, since a gap may have been filled. */
void pp_locator_refresh(struct pp_locator *locator);

static inline enum pp_cpumode pp_cpumode_of_address(uint64_t address)
{
	return address >> 63 ? PP_CPUMODE_KERNEL : PP_CPUMODE_USER;
}

/* The slow halves of the functions below. */
pp_id pp_locate_anew(struct pp_locator *locator, const struct pp_place *place,
		     struct pp_location location);
uint64_t pp_locate_data_anew(struct pp_locator *locator, const struct pp_place *place,
			     uint64_t address, enum pp_cpumode cpumode);

/* All that a location depends on, but for its address. Never 0. */
static inline uint64_t pp_location_context(const struct pp_place *place, enum pp_cpumode cpumode,
					   enum pp_role role)
{
	const bool shared = cpumode == PP_CPUMODE_KERNEL && role != PP_ROLE_DATA;

	return (shared ? place->kernel_view : place->view) << 6 | cpumode << 3 | (role + 1);
}

/* Neighbouring instructions get neighbouring slots, so hot code takes few of the CPU's lines. */
static inline size_t pp_locator_slot(uint64_t address, uint64_t context)
{
	return (address >> 2) + (((address & ~UINT64_C(0x7fc)) ^ (context << 32 | context >> 32)) *
					 0x9e3779b97f4a7c15 >>
				 47);
}

static inline struct pp_known_location *pp_code_slot(const struct pp_locator *locator,
						     uint64_t address, uint64_t context)
{
	return &locator->code[pp_locator_slot(address, context) % PP_CODE_CACHE_SIZE];
}

static inline struct pp_known_region *pp_region_slot(struct pp_locator *locator, uint64_t address)
{
	return &locator->regions[(address >> 24) % PP_REGION_CACHE_SIZE];
}

/* An address in code, or a return address. */
static inline pp_id pp_locate(struct pp_locator *locator, const struct pp_place *place,
			      uint64_t address, enum pp_cpumode cpumode, enum pp_role role)
{
	const uint64_t context = pp_location_context(place, cpumode, role);
	struct pp_known_location *known = pp_code_slot(locator, address, context);

	if (PP_UNLIKELY(known->address != address || known->context != context))
		*known = (struct pp_known_location){
			address, context,
			pp_locate_anew(locator, place,
				       (struct pp_location){ address, 0, cpumode, role })
		};
	return known->location;
}

/* Gives a value for the column `addr`: see pp_location_at(). `place` is NULL for a bus address. */
static inline uint64_t pp_locate_data(struct pp_locator *locator, const struct pp_place *place,
				      uint64_t address, enum pp_cpumode cpumode)
{
	const struct pp_known_region *region = pp_region_slot(locator, address);

	if (address - region->start < region->size &&
	    region->context == (place ? pp_location_context(place, cpumode, PP_ROLE_DATA) : 0))
		return pp_displace(region->first, address - region->start);
	return pp_locate_data_anew(locator, place, address, cpumode);
}
