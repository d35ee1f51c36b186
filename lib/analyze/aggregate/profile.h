/* A histogram for each event of a stream, with the keys and the view that suit the event. */
#pragma once

#include "analyze/aggregate/histogram.h"
#include "stream/fields/selection.h"
#include "stream/item.h"

#define PP_DEFAULT_SORT "comm,dso,sym"
#define PP_WALL_CLOCK "wall-clock"

struct pp_profile_options {
	struct pp_histogram_options histogram;
	const struct pp_selection *keys; /* NULL for each event's default */
	bool find_branches;              /* events with branch stacks get the branch view */
	bool wall;                       /* time on and off the CPU is one event */
	bool by_event; /* as if that were a key: each kind of core gets a section */
};

/* One table: usually one event. */
struct pp_section {
	char *name;
	char *key;      /* the name, or that which it has once a second kind of core joins it */
	char *leader;   /* of the event's group, or "" */
	uint32_t flags; /* enum pp_event_flag: those that all its events have */
	uint32_t order;
	struct pp_histogram *histogram;

	struct pp_selection default_keys;
	uint64_t bound_batch;
};

struct pp_profile {
	struct pp_profile_options options;
	struct pp_values values;
	PP_VEC(struct pp_section *) sections; /* by name */
	uint64_t left_out;                    /* records that the view has no use for */
	bool any_branches, any_off_cpu, any_clock;
	bool any_unpaired; /* events that rec-spans would have paired */

	const struct pp_defs *defs;
	PP_VEC(struct pp_section *) by_event;
	struct pp_pool memory_events;
	char *on_cpu_event;
	uint64_t batches;
};

/* What a reader may leave out. */
struct pp_read_options pp_profile_read_options(const struct pp_profile_options *options);

/* Adds the keys that an event gets if none are chosen; for NULL, those of every event. */
void pp_profile_default_keys(struct pp_selection *keys, const char *event, enum pp_view view);

/* Borrows `defs` and what the options point to. */
struct pp_profile *pp_profile_create(const struct pp_defs *defs,
				     const struct pp_profile_options *options);
void pp_profile_destroy(struct pp_profile *profile);

/* Takes every item of the input. The histograms are up to date after an end, or a flush. */
void pp_profile_put(struct pp_profile *profile, const struct pp_item *item);
void pp_profile_flush(struct pp_profile *profile);

struct pp_weight pp_section_total(const struct pp_section *section);
uint64_t pp_profile_samples(const struct pp_profile *profile);
