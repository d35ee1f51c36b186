/*
 * Sums records by the values of some fields. Buckets are kept by value, not by id, so they outlive
 * resets and add up across streams. Paths are first counted whole, and opened once at the end.
 */
#pragma once

#include "fields/field.h"

struct pp_bucket {
	const uint32_t *keys; /* one for each field; see pp_histogram_value() */
	uint64_t samples, period;
};

struct pp_histogram;

/* Copies the fields. */
struct pp_histogram *pp_histogram_create(const struct pp_defs *defs, const struct pp_field *fields,
					 size_t count);
void pp_histogram_destroy(struct pp_histogram *histogram);

void pp_histogram_add(struct pp_histogram *histogram, const struct pp_batch *records);

/* Finishes with the current definitions. Call before they are dropped, and before reading buckets.
 */
void pp_histogram_settle(struct pp_histogram *histogram);

/* In the order of their first records. Adding moves them. */
const struct pp_bucket *pp_histogram_buckets(const struct pp_histogram *histogram, size_t *count);

/* Equal keys mean equal values. The value lasts as long as the histogram. */
struct pp_value pp_histogram_value(const struct pp_histogram *histogram, uint32_t key);
