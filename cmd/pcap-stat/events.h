/* What is to be counted. */
#pragma once

#include "options.h"

#include "record/events/request.h"

/* What is measured without a counter. The first three have perf's names. */
enum measure {
	MEASURE_ELAPSED,
	MEASURE_USER,
	MEASURE_SYSTEM,
	MEASURE_PEAK_MEMORY,
	MEASURES,
};

extern const char *const measure_names[MEASURES];

struct events {
	struct pp_requests requests;
	size_t named; /* the first so many; of the rest, those that are lacking go unsaid */
	bool measures[MEASURES];
	const char *soft; /* the soft_pt event, which stands alone; or NULL */
};

/* Exits if the options cannot be met. */
void events_choose(struct events *events, const struct stat_options *options);
void events_free(struct events *events);

/* What a count must be multiplied by, and its unit then, which the caller frees; or NULL. */
char *event_unit(const struct pp_request *request, double *scale);
