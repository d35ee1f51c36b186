/* Values by dense key. Unlike ids, keys outlive resets and mean the same across streams. */
#pragma once

#include "analyze/aggregate/file_labels.h"
#include "stream/fields/field.h"

/* Equal keys mean equal values. Key 0 is the missing value. */
typedef uint32_t pp_key;

/* A value that begins with the base name of a source file. */
struct pp_value_in_file {
	uint32_t file;
	uint32_t label; /* its text with directories, in `labels`; 0 if it needs none */
};

/* All zero is empty. */
struct pp_values {
	struct pp_pool pool;
	struct pp_buf encoded;
	struct pp_file_labels files;
	struct pp_pool labels;
	PP_VEC(struct pp_value_in_file) in_file; /* by key, as far as there are any */
};

void pp_values_free(struct pp_values *values);
pp_key pp_values_key(struct pp_values *values, struct pp_value value);

/* The same for text that begins with the base name of `path`. It may be given back longer. */
pp_key pp_values_key_in_file(struct pp_values *values, struct pp_value value, const char *path);

/* The key of what another profile's key stands for. Text of one spelling is one value. */
pp_key pp_values_import(struct pp_values *values, const struct pp_values *from, pp_key key);

/* Its text lasts as long as `values`, and is followed by a NUL. */
struct pp_value pp_values_get(const struct pp_values *values, pp_key key);

/* Compares two tuples by their values, from the left. */
int pp_values_compare(const struct pp_values *values, const pp_key *a, const pp_key *b,
		      size_t width);
