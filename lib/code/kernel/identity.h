/* Which kernel a recording is of, and whether code or symbols belong to that very boot. */
#pragma once

#include "code/elf/file.h"
#include "stream/defs.h"

#define PP_LIVE_KALLSYMS "/proc/kallsyms"

/* KASLR moves a kernel at each boot. One symbol, the anchor, shows how far. */
struct pp_kernel_identity {
	pp_id module; /* 0 if the recording does not say */
	struct pp_bytes build_id;
	const char *anchor;
	uint64_t address; /* of the anchor, or 0 */
};

struct pp_kernel_identity pp_kernel_identity(const struct pp_defs *defs);

/* Whether that build is running here; without build-ids, whether that boot is. */
bool pp_kernel_is_running(const struct pp_kernel_identity *kernel, const char *release);

/* What to add to a recorded address to get that of a list or an image. False if there is no
 * telling. */
PP_CHECKED bool pp_kernel_list_shift(const struct pp_kernel_identity *kernel, const char *kallsyms,
				     uint64_t *shift);
PP_CHECKED bool pp_kernel_image_shift(const struct pp_kernel_identity *kernel,
				      const struct pp_elf *vmlinux, uint64_t *shift);

/* The value of an image's symbol of any type, or 0. */
uint64_t pp_kernel_image_symbol(const struct pp_elf *vmlinux, const char *wanted);
