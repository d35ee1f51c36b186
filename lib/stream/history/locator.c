#include "stream/history/locator.h"

enum {
	FIRST_SLOTS = 1 << 10,
	SPARSE_SLOTS = 1 << 14,
	SLOTS_MAX = 1 << 19,
};

static struct pp_location_cache empty_cache(size_t slots)
{
	return (struct pp_location_cache){ pp_alloc(slots, sizeof(struct pp_known_location)),
					   slots - 1,
					   .shift = (unsigned int)__builtin_clzll(slots - 1) };
}

void pp_locator_init(struct pp_locator *locator, struct pp_history *history, struct pp_defs *defs,
		     enum pp_address_source source)
{
	*locator = (struct pp_locator){ history, defs, source, .code = empty_cache(FIRST_SLOTS),
					empty_cache(FIRST_SLOTS) };
}

void pp_locator_deinit(struct pp_locator *locator)
{
	free(locator->code.slots);
	free(locator->returns.slots);
	pp_map_free(&locator->views);
	pp_map_free(&locator->region_locations);
}

static uint32_t view_of(struct pp_locator *locator, int32_t pid, uint64_t layout)
{
	uint64_t *view = pp_map_at(&locator->views, layout, (uint32_t)pid);

	if (!*view)
		*view = locator->views.entries.count;
	return (uint32_t)*view;
}

struct pp_place pp_locator_place(struct pp_locator *locator, int32_t pid, uint64_t time)
{
	const uint64_t own = pp_history_layout(locator->history, pid, time);
	const uint64_t kernel = pp_history_layout(locator->history, PP_KERNEL_PID, time);

	/* Layouts are numbered from one counter, so each later change gives a larger maximum. */
	return (struct pp_place){ pid, time, view_of(locator, pid, PP_MAX(own, kernel)),
				  view_of(locator, PP_KERNEL_PID, kernel) };
}

void pp_locator_refresh(struct pp_locator *locator)
{
	memset(locator->regions, 0, sizeof(locator->regions));
}

/* The process's mapping at an address, or else the kernel's. Narrows `same` to where that holds. */
static pp_id either_mapping(struct pp_locator *locator, const struct pp_place *place,
			    uint64_t address, struct pp_range *same)
{
	const pp_id own =
		pp_history_mapping_around(locator->history, place->pid, address, place->time, same);

	return own ? own
		   : pp_history_mapping_around(locator->history, PP_KERNEL_PID, address,
					       place->time, same);
}

static pp_id define_code(struct pp_locator *locator, const struct pp_place *place,
			 struct pp_location location)
{
	if (locator->source == PP_SAMPLED)
		return pp_history_locate(locator->history, place->pid, place->time, location);
	if (location.cpumode == PP_CPUMODE_USER)
		location.mapping =
			either_mapping(locator, place, location.address, &PP_WHOLE_RANGE);
	else if (location.cpumode == PP_CPUMODE_KERNEL)
		location.mapping = pp_history_mapping(locator->history, PP_KERNEL_PID,
						      location.address, place->time);
	return pp_append_location(locator->defs, location);
}

static void make_room(struct pp_location_cache *cache)
{
	const struct pp_location_cache old = *cache;
	const bool full = old.mask + 1 == SLOTS_MAX;

	*cache = empty_cache(full ? SLOTS_MAX : 2 * (old.mask + 1));
	for (size_t i = 0; !full && i <= old.mask; i++)
		if (old.slots[i].context)
			*pp_location_slot(cache, old.slots[i].address, old.slots[i].context) =
				old.slots[i];
	cache->count = full ? 0 : old.count;
	free(old.slots);
}

pp_id pp_locate_anew(struct pp_locator *locator, const struct pp_place *place, uint64_t address,
		     enum pp_cpumode cpumode, enum pp_role role)
{
	struct pp_location_cache *cache =
		role == PP_ROLE_RETURN ? &locator->returns : &locator->code;
	const struct pp_known_location known = {
		address, pp_location_context(place, cpumode, role),
		define_code(locator, place, (struct pp_location){ address, 0, cpumode, role })
	};

	/* A small one is kept sparser, since collisions then cost more than the memory does. */
	if (cache->count > cache->mask / (cache->mask < SPARSE_SLOTS ? 8 : 2))
		make_room(cache);
	*pp_location_slot(cache, address, known.context) = known;
	cache->count++;
	return known.location;
}

static enum pp_module_kind kind_of(const struct pp_defs *defs, pp_id mapping)
{
	return pp_module(defs, pp_mapping(defs, mapping).module).kind;
}

/* Anonymous memory has no symbols, unless it continues a file: then it may be that file's .bss. */
static bool may_have_names(struct pp_locator *locator, const struct pp_place *place, pp_id mapping)
{
	if (!mapping || kind_of(locator->defs, mapping) != PP_MODULE_ANON)
		return mapping;

	const pp_id before =
		pp_history_mapping(locator->history, place->pid,
				   pp_mapping(locator->defs, mapping).start - 1, place->time);

	return before && kind_of(locator->defs, before) == PP_MODULE_FILE;
}

/*
 * Regions begin where their mappings do and at each multiple of 4 GiB, however they were come upon.
 * So an address has one form, and rows that are combined by it meet.
 */
static uint64_t locate_in_region(struct pp_locator *locator, struct pp_location location,
				 uint32_t context, struct pp_range same)
{
	const uint64_t address = location.address;

	location.role = PP_ROLE_REGION;
	location.address = PP_MAX(address & ~PP_DISPLACEMENT_MAX,
				  pp_mapping(locator->defs, location.mapping).start);
	pp_range_narrow(&same, location.address, address | PP_DISPLACEMENT_MAX);

	uint64_t *id =
		pp_map_at(&locator->region_locations,
			  (uint64_t)location.mapping << 32 | location.cpumode, location.address);

	if (!*id)
		*id = pp_append_location(locator->defs, location);
	*pp_region_slot(locator, address) =
		(struct pp_known_region){ same.first, same.last - same.first + 1,
					  pp_displace(*id, same.first - location.address),
					  context };
	return pp_displace(*id, address - location.address);
}

uint64_t pp_locate_data_anew(struct pp_locator *locator, const struct pp_place *place,
			     uint64_t address, enum pp_cpumode cpumode)
{
	struct pp_location location = { address, 0, cpumode, PP_ROLE_DATA };
	struct pp_range same = PP_WHOLE_RANGE;

	if (!place)
		return locate_in_region(locator, location, 0, same);

	const uint32_t context = pp_location_context(place, cpumode, PP_ROLE_DATA);
	struct pp_known_location *known =
		&locator->data[(pp_location_hash(address, context) >> 55) %
			       PP_COUNT(locator->data)];

	if (known->address == address && known->context == context)
		return known->location;
	location.mapping = either_mapping(locator, place, address, &same);
	if (!may_have_names(locator, place, location.mapping))
		return locate_in_region(locator, location, context, same);
	*known =
		(struct pp_known_location){ address, context,
					    locator->source == PP_SAMPLED
						    ? pp_add_location(locator->defs, location)
						    : pp_append_location(locator->defs, location) };
	return known->location;
}
