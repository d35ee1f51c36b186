/* Filters that the kernel applies: to a tracepoint's fields, or to the addresses that a tracer
 * follows. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "record/events/request.h"

/*
 * Adds a filter to those that the request has. An address filter is "filter|start|stop|tracestop
 * START [/ SIZE] [@ FILE]", where START and SIZE may be symbols; these become numbers here.
 */
PP_CHECKED int pp_request_add_filter(struct pp_request *request, const char *text,
				     struct pp_error *error);

/* Appends address filters to a list, in the kernel's form. */
PP_CHECKED int pp_resolve_address_filters(const char *text, struct pp_buf *out,
					  struct pp_error *error);
