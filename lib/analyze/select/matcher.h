/*
 * Decides which records, and which instructions of a path, meet some conditions. Tests of an id
 * are made once for each definition.
 */
#pragma once

#include "stream/expr/expr.h"
#include "stream/fields/selection.h"
#include "stream/reset.h"

struct pp_conditions {
	PP_VEC(const char *) events; /* lists for pp_event_matches(), which must all match */
	const struct pp_expr *expr;  /* each of these may be NULL */
	const char *in_stack; /* a function that must be the record's, or among its callers */
	const char *start_at, *stop_at;
};

/* What is known of a record: a set of these. */
enum pp_match_flag {
	PP_MATCHES = 1,
	PP_AT_START = 2,
	PP_AT_STOP = 4,
	PP_MIXED = 8, /* the instructions of the path differ: ask for each */
};

struct pp_matcher;

/* Borrows the conditions' members. */
struct pp_matcher *pp_matcher_create(const struct pp_defs *defs,
				     const struct pp_conditions *conditions);
void pp_matcher_destroy(struct pp_matcher *matcher);

struct pp_id_holder pp_matcher_holder(struct pp_matcher *matcher);

/* Begins a batch of records. Fails if a condition has turned out to be mistyped. */
PP_CHECKED int pp_matcher_begin(struct pp_matcher *matcher, const struct pp_batch *batch,
				struct pp_error *error);

unsigned int pp_matcher_row(struct pp_matcher *matcher, size_t row);

/* For an instruction of the row last asked about. */
unsigned int pp_matcher_instruction(struct pp_matcher *matcher, pp_id location);

/* At the end: fails if a condition was mistyped, or needs a field that no record had. */
PP_CHECKED int pp_matcher_verify(const struct pp_matcher *matcher, struct pp_error *error);
