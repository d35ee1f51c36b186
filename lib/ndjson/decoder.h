/* Turns NDJSON into items. A bad object costs only itself. */
#pragma once

#include "stream/decoder.h"

/* Whether an object begins here, after any byte-order mark and white space. */
bool pp_is_ndjson(struct pp_bytes start);

struct pp_decoder *pp_json_decoder_create(struct pp_decode_context *context);
