/* Parses one JSON value, in bounded memory and in time that is linear even over damaged text. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <jansson.h>

struct pp_json_parsed {
	json_t *value; /* the caller's; NULL if there is none */
	/* The bytes to go past. After a failure they reach to a line that begins with a brace; 0 if
	 * none is there yet. */
	size_t length;
	bool may_be_cut; /* more text could make it parse */
};

/* Parses the value that `text` begins with, or says in `error` why not. */
struct pp_json_parsed pp_json_parse(struct pp_bytes text, struct pp_error *error);

/* The distance to the next line that begins with a brace, or 0. */
size_t pp_json_next_object(struct pp_bytes text);
