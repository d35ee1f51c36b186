/* Which function an address is in, from symbols or else from .eh_frame_hdr. No name is needed. */
#pragma once

#include "code/symbols/finder.h"
#include "code/x86/insn.h"
#include "trace/image.h"

enum {
	PP_FUNCTION_ID_BITS = 26,
	PP_FUNCTION_ID_MASK = (1 << PP_FUNCTION_ID_BITS) - 1,
};

struct pp_function {
	uint32_t id
	    : PP_FUNCTION_ID_BITS; /* 0 if unknown, as in generated code; it outlives resets */
	uint32_t is_entry : 1;
	uint32_t is_start : 1;  /* of a whole program */
	uint32_t is_stub : 1;   /* in a PLT */
	uint32_t is_cold : 1;   /* the part of a function that a compiler has moved away */
	uint32_t is_wanted : 1; /* by the finder */
	uint32_t looked_up : 1;
};

struct pp_functions;

/* Borrows all three. The finder, which may be NULL, sees every symbol of each file that runs. */
struct pp_functions *pp_functions_create(struct pp_image *image, const struct pp_defs *defs,
					 struct pp_finder *finder);
void pp_functions_destroy(struct pp_functions *functions);

/* The definitions are being dropped. */
void pp_functions_forget(struct pp_functions *functions);

struct pp_function pp_function_at(struct pp_functions *functions, pp_id location);

/* How many bytes there are from a location up to where another function may begin. */
uint64_t pp_function_rest(struct pp_functions *functions, pp_id location);

/* How the straight code before a return address, or the end of a jump, last set the stack pointer.
 */
enum pp_x86_stack_load pp_function_stack_load(struct pp_functions *functions, pp_id site);
