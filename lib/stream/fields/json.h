/* Writes JSON that no tool can damage: what a double cannot hold exactly is a string. */
#pragma once

#include "stream/fields/field.h"

/* A comma, unless `out` is empty or ends with an opening bracket. */
void pp_json_comma(struct pp_buf *out);

/* The comma, the key and its colon. */
void pp_json_key(struct pp_buf *out, const char *key);

/* The same, and a string as its value. */
void pp_json_text_member(struct pp_buf *out, const char *key, const char *text);

void pp_json_uint(struct pp_buf *out, uint64_t value);
void pp_json_int(struct pp_buf *out, int64_t value);
void pp_json_hex(struct pp_buf *out, uint64_t value);

/* A time is in nanoseconds, and a missing value is null. */
void pp_json_value(struct pp_buf *out, struct pp_value value);
