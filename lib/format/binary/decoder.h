/* Turns the binary encoding into items. Damage costs as little of the stream as it can. */
#pragma once

#include "stream/decoder.h"

/* The source must stand at the magic number. */
struct pp_decoder *pp_binary_decoder_create(struct pp_decode_context *context);
