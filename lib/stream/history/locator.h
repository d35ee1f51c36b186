/*
 * Turns addresses into locations, at the rate at which hardware makes them: caches find the recent
 * ones. Data that nothing could name byte by byte, as in the heap, shares its region's location.
 */
#pragma once

#include "base/map.h"
#include "stream/history/history.h"

/* A process at a moment. It lasts as long as the locator that gave it. */
struct pp_place {
	int32_t pid;
	uint64_t time;
	/* Equal for two places only if their addresses mean the same: all, or the kernel's. */
	uint32_t view, kernel_view;
};

enum pp_address_source {
	PP_SAMPLED, /* locations are interned */
	/* What has left the cache is defined again. The kernel's mappings hold --elf's files. */
	PP_TRACED,
};

/* Grows with the code in use, so that it takes few cache lines. Emptied when large. */
struct pp_location_cache {
	struct pp_known_location {
		uint64_t address;
		uint32_t context; /* 0 in an empty slot */
		pp_id location;
	} * slots;
	size_t mask, count;
	unsigned int shift; /* from a hash to a slot */
};

/* Addresses that share a location. */
struct pp_known_region {
	uint64_t start, size;
	uint64_t first; /* the displaced location of `start` */
	uint32_t context;
};

struct pp_locator {
	struct pp_history *history;
	struct pp_defs *defs;
	enum pp_address_source source;
	struct pp_map views; /* layout, pid -> view */
	struct pp_location_cache code, returns;
	struct pp_known_location data[512]; /* few data addresses repeat */
	struct pp_known_region regions[256];
	struct pp_map region_locations; /* mapping and cpumode, address -> id */
};

/* Borrows `history` and `defs`. Start afresh whenever the definitions have been dropped. */
void pp_locator_init(struct pp_locator *locator, struct pp_history *history, struct pp_defs *defs,
		     enum pp_address_source source);
void pp_locator_deinit(struct pp_locator *locator);

/* For places in the past: call when the history has grown, since a gap may have been filled. */
void pp_locator_refresh(struct pp_locator *locator);

struct pp_place pp_locator_place(struct pp_locator *locator, int32_t pid, uint64_t time);

static inline enum pp_cpumode pp_cpumode_of_address(uint64_t address)
{
	return address >> 63 ? PP_CPUMODE_KERNEL : PP_CPUMODE_USER;
}

/* The slow halves of the functions below. */
pp_id pp_locate_anew(struct pp_locator *locator, const struct pp_place *place, uint64_t address,
		     enum pp_cpumode cpumode, enum pp_role role);
uint64_t pp_locate_data_anew(struct pp_locator *locator, const struct pp_place *place,
			     uint64_t address, enum pp_cpumode cpumode);

/* All that a location depends on, but for its address. Never 0. */
static inline uint32_t pp_location_context(const struct pp_place *place, enum pp_cpumode cpumode,
					   enum pp_role role)
{
	const bool shared = cpumode == PP_CPUMODE_KERNEL && role != PP_ROLE_DATA;

	return (shared ? place->kernel_view : place->view) << 5 | cpumode << 2 | role;
}

/* Its top bits spread evenly spaced addresses evenly. */
static inline uint64_t pp_location_hash(uint64_t address, uint32_t context)
{
	return (address + context * UINT64_C(0xd6e8feb86659fd93)) * 0x9e3779b97f4a7c15;
}

/* Its own, or the empty one where it would go. */
static inline struct pp_known_location *pp_location_slot(const struct pp_location_cache *cache,
							 uint64_t address, uint32_t context)
{
	for (size_t at = pp_location_hash(address, context) >> cache->shift;; at++) {
		struct pp_known_location *slot = &cache->slots[at & cache->mask];

		if (PP_LIKELY(slot->address == address && slot->context == context) ||
		    !slot->context)
			return slot;
	}
}

/* Inlined by force: GCC takes a function that only prefetches for one without effect. */
static inline __attribute__((always_inline)) void
pp_prefetch_location(const struct pp_location_cache *cache, uint64_t address, uint32_t context)
{
	__builtin_prefetch(&cache->slots[pp_location_hash(address, context) >> cache->shift]);
}

static inline struct pp_known_region *pp_region_slot(struct pp_locator *locator, uint64_t address)
{
	return &locator->regions[(address >> 24) % PP_COUNT(locator->regions)];
}

/* An address in code, or a return address. */
static inline pp_id pp_locate(struct pp_locator *locator, const struct pp_place *place,
			      uint64_t address, enum pp_cpumode cpumode, enum pp_role role)
{
	const struct pp_known_location *known =
		pp_location_slot(role == PP_ROLE_RETURN ? &locator->returns : &locator->code,
				 address, pp_location_context(place, cpumode, role));

	return PP_LIKELY(known->context) ? known->location
					 : pp_locate_anew(locator, place, address, cpumode, role);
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
