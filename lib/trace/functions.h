/* Which function an address is in, from symbols or else from .eh_frame_hdr. No name is needed. */
#pragma once

#include "trace/image.h"

struct pp_function {
	uint32_t id; /* 0 if unknown; a function's cold part has the same as the rest */
	bool is_entry;
};

struct pp_functions;

/* Borrows both. */
struct pp_functions *pp_functions_create(struct pp_image *image, const struct pp_defs *defs);
void pp_functions_destroy(struct pp_functions *functions);

/* The definitions are being dropped. */
void pp_functions_forget(struct pp_functions *functions);

struct pp_function pp_function_at(struct pp_functions *functions, pp_id location);
