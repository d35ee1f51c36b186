/* Values by dense key. Unlike ids, keys outlive resets and mean the same across streams. */
#pragma once

#include "stream/fields/field.h"

/* Equal keys mean equal values. Key 0 is the missing value. */
typedef uint32_t pp_key;

/* All zero is empty. */
struct pp_values {
	struct pp_pool pool;
	struct pp_buf encoded;
};

void pp_values_free(struct pp_values *values);
pp_key pp_values_key(struct pp_values *values, struct pp_value value);

/* Its text lasts as long as `values`, and is followed by a NUL. */
struct pp_value pp_values_get(const struct pp_values *values, pp_key key);

/* Compares two tuples by their values, from the left. */
int pp_values_compare(const struct pp_values *values, const pp_key *a, const pp_key *b,
		      size_t width);
