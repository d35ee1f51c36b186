/* Bare trace bytes as a stream: one buffer, with no history. */
#pragma once

#include "stream/decoder.h"

/* Whether the bytes hold an Intel PT synchronisation packet. */
bool pp_has_psb(struct pp_bytes bytes);

struct pp_decoder *pp_raw_decoder_create(struct pp_decode_context *context, const char *trace);
