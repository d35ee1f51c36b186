/*
 * Sums records by the values of some fields. Buckets are kept by value, not by id, so they outlive
 * resets and add up across streams. Paths are first counted whole, and opened once at the end.
 */
#pragma once

#include "analyze/aggregate/chains.h"

enum pp_view {
	PP_VIEW_SAMPLES,  /* each record, by its period */
	PP_VIEW_BRANCHES, /* each entry of a branch stack, once */
	PP_VIEW_HISTORY,  /* each record, with its branches in its call chain */
	PP_VIEW_MEMORY,   /* each record, by its weight */
};

struct pp_histogram_options {
	enum pp_view view;
	enum pp_label label; /* if any, call chains are kept */
	bool no_inline;
	uint64_t time_quantum;
	const struct pp_field *stat; /* a numeric field to keep the distribution of, or NULL */
};

struct pp_histogram {
	struct pp_buckets buckets;
	struct pp_chains chains;
	struct pp_buckets
		edges; /* of a call graph: by the labels of a caller, or 0 for any, and a callee */
	struct pp_places places; /* which has the dimensions */
	enum pp_view view;
	bool any_stacks, any_edges;
	enum pp_value_type stat_type; /* of the last value of the `stat` field; text is not added */
	struct pp_histogram_work *tally;
};

/* Copies the fields and the options, and borrows the rest. */
struct pp_histogram *pp_histogram_create(const struct pp_defs *defs, struct pp_values *values,
					 const struct pp_field *fields, size_t count,
					 const struct pp_histogram_options *options);
void pp_histogram_destroy(struct pp_histogram *histogram);

/* Call once for a batch, then add any runs of its rows. */
void pp_histogram_bind(struct pp_histogram *histogram, const struct pp_batch *records);
void pp_histogram_add(struct pp_histogram *histogram, size_t first, size_t end);

/* Brings the buckets and chains up to date. */
void pp_histogram_flush(struct pp_histogram *histogram);

/* Flushes, and finishes with the current definitions. Call before they are dropped. */
void pp_histogram_release_ids(struct pp_histogram *histogram);
