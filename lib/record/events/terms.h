/* The parts of an event's syntax that adjust a request: terms and modifiers. */
#pragma once

#include "base/error.h"
#include "record/events/request.h"

enum {
	PP_STACK_DUMP_MAX = 65528
};

/* Applies a list such as "event=0x3c,period=1000". On failure, `*spot` is the offset of the bad
 * term. */
PP_CHECKED int pp_apply_terms(struct pp_request *request, const char *terms, size_t *spot,
			      struct pp_error *error);

/* Applies the leading letters of `text` that are modifiers. */
void pp_apply_modifiers(struct pp_request *request, const char *text);
size_t pp_count_modifiers(const char *text);

/* Option parsers, for a struct pp_callers and for a uint64_t. */
PP_CHECKED int pp_parse_call_graph(void *call_graph, const char *text, struct pp_error *error);
PP_CHECKED int pp_parse_branch_filter(void *branches, const char *text, struct pp_error *error);
