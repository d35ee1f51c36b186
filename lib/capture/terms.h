/* The parts of an event's syntax that adjust a request: terms and modifiers. */
#pragma once

#include "base/error.h"
#include "capture/request.h"

/* Applies a list such as "event=0x3c,period=1000". On failure, `*spot` is the offset of the bad
 * term. */
PP_CHECKED int pp_apply_terms(struct pp_request *request, const char *terms, size_t *spot,
			      struct pp_error *error);

/* Applies the leading letters of `text` that are modifiers, and returns their number. */
size_t pp_apply_modifiers(struct pp_request *request, const char *text);
size_t pp_count_modifiers(const char *text);
