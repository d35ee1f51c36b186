/* Inside the NDJSON reader: JSON values to numbers and definitions. */
#pragma once

#include "base/error.h"
#include "stream/columns.h"

#include <jansson.h>

/* A value that will not convert gives 0 and sets `problem`: convert a line, then test once. */
struct pp_json_values {
	struct pp_defs *defs;
	struct pp_error problem;
	struct pp_buf text;
	unsigned int depth;
};

/* `key` is for messages. A NULL or null value gives 0 or "". */
uint64_t pp_json_number(struct pp_json_values *values, const char *key, const json_t *value,
			enum pp_type type);
pp_id pp_json_def(struct pp_json_values *values, const char *key, const json_t *value,
		  enum pp_kind kind);

/* These last until the next conversion. */
struct pp_bytes pp_json_text(struct pp_json_values *values, const json_t *value);
struct pp_bytes pp_json_blob(struct pp_json_values *values, const char *key, const json_t *value);

/* From the keys that a record, or an element of a stack, has for them. 0 if there are none. */
pp_id pp_json_location(struct pp_json_values *values, const json_t *object, const char *key,
		       const json_t *address);
pp_id pp_json_thread(struct pp_json_values *values, const json_t *object);
struct pp_insn pp_json_insn(struct pp_json_values *values, const json_t *object);

/* A member that is there and not null. */
static inline const json_t *pp_json_member(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return value && !json_is_null(value) ? value : NULL;
}
