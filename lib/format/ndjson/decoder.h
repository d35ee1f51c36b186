/* Turns NDJSON into items. A bad object costs only itself. */
#pragma once

#include "stream/decoder.h"

/* Whether there is nothing here but white space and byte-order marks. */
bool pp_json_is_blank(struct pp_bytes bytes);

/* Consumes those, and the commas and the closing bracket of an array of objects. */
void pp_json_skip_separators(struct pp_decode_context *context);

/* Whether an object, or an array of objects, begins here after any blanks. */
bool pp_is_ndjson(struct pp_bytes start);

struct pp_decoder *pp_json_decoder_create(struct pp_decode_context *context);
