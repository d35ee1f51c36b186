/* The locator's caches, against the history asked afresh for each address. */
#include "../support/unit.h"

#include "stream/history/locator.h"

enum {
	PROCESSES = 3,
	CHANGES = 60,
};

/* Near the edges of a few dozen blocks, some of which are above 4 GiB. */
static uint64_t random_address(uint64_t *seed)
{
	return (unit_random(seed) % 40 << 28) + unit_random(seed) % 3 - 1;
}

static void change_at_random(struct pp_history *history, struct pp_defs *defs, uint64_t time,
			     uint64_t *seed)
{
	const uint64_t start = unit_random(seed) % 40 << 28;
	const struct pp_module module = { .kind = unit_random(seed) % 3 ? PP_MODULE_ANON
									: PP_MODULE_FILE };
	const struct pp_mapping mapping = { start, start + ((1 + unit_random(seed) % 20) << 28),
					    .module = pp_defs_append(defs, PP_MODULE, &module),
					    .pid = (int32_t)(unit_random(seed) % (PROCESSES + 1)) -
						   1 };

	pp_history_apply(history, &(struct pp_change){
					  unit_random(seed) % 4 ? PP_CHANGE_MAP : PP_CHANGE_UNMAP,
					  time, .mapping = pp_add_mapping(defs, mapping) });
}

static bool locates_rightly(struct pp_locator *locator, int32_t pid, uint64_t time,
			    uint64_t address)
{
	struct pp_history *history = locator->history;
	const struct pp_place place = pp_locator_place(locator, pid, time);
	const uint64_t value = pp_locate_data(locator, &place, address, PP_CPUMODE_USER);
	const struct pp_location found = pp_location_at(locator->defs, value);
	const pp_id own = pp_history_mapping(history, pid, address, time);

	return found.address == address && found.role == PP_ROLE_DATA &&
	       found.mapping ==
		       (own ? own : pp_history_mapping(history, PP_KERNEL_PID, address, time)) &&
	       !(pp_displacement(value) && found.mapping &&
		 pp_location_module(locator->defs, found).kind == PP_MODULE_FILE);
}

static void data_keeps_its_address_and_mapping(void)
{
	for (uint64_t trial = 0; trial < 100; trial++) {
		uint64_t seed = trial, time = 0;
		struct pp_defs defs;
		struct pp_locator locator;
		bool right = true;

		pp_defs_init(&defs);
		pp_locator_init(&locator, pp_history_create(&defs, true), &defs,
				trial % 2 ? PP_TRACED : PP_SAMPLED);
		for (uint64_t i = 0; i < CHANGES; i++)
			change_at_random(locator.history, &defs, 10 * i, &seed);
		for (int i = 0; i < 5000; i++) {
			time = i % 200 ? time : 10 * (CHANGES / 2 + unit_random(&seed) % CHANGES);
			right &= locates_rightly(&locator, i / 50 % PROCESSES, time,
						 random_address(&seed));
		}
		pp_history_destroy(locator.history);
		pp_locator_deinit(&locator);
		pp_defs_deinit(&defs);
		CHECK(right);
	}
}

int main(void)
{
	RUN(data_keeps_its_address_and_mapping);
}
