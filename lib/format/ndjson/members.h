/*
 * Inside the NDJSON reader: cuts an object or an array that lies on one line into its members,
 * without parsing them. Only the punctuation between them is checked.
 */
#pragma once

#include "base/alloc.h"

struct pp_json_member_text {
	struct pp_bytes key; /* without its quotes; empty in an array */
	struct pp_bytes value;
};

struct pp_json_members {
	PP_VEC(struct pp_json_member_text) list;
};

/*
 * Replaces the members with those of the value that `text` begins with, and returns its length.
 * Returns 0 if it is not whole, or is malformed.
 */
size_t pp_json_split(struct pp_json_members *members, struct pp_bytes text);

/* Whether a value is a string of printable ASCII without escapes. */
bool pp_json_is_plain_string(struct pp_bytes value);

/* Takes a whole number of at most 18 digits, as JSON spells it. */
bool pp_json_plain_number(struct pp_bytes value, int64_t *number);
