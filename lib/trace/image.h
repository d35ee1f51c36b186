/* The bytes of traced code: from binaries, from the recording itself, and from the kernel. */
#pragma once

#include "trace/decoder.h"

struct pp_image;

/* Borrows the host. */
struct pp_image *pp_image_create(const struct pp_trace_host *host);
void pp_image_destroy(struct pp_image *image);

/* The definitions are being dropped. */
void pp_image_forget(struct pp_image *image);

/* NULL if a mapping's code can be read; otherwise why not, in words that outlive resets. */
const char *pp_image_problem(struct pp_image *image, pp_id mapping);

/* Copies up to `size` bytes, and returns how many there were. */
size_t pp_image_read(struct pp_image *image, pp_id mapping, uint64_t address, uint8_t *to,
		     size_t size);

/* The ELF file behind an address and its virtual address there, or NULL. It outlives resets. */
const struct pp_elf *pp_image_file(struct pp_image *image, pp_id mapping, uint64_t address,
				   uint64_t *vaddr);

/* Checks --vmlinux and --kcore before any work is done. */
PP_CHECKED int pp_image_check_options(const struct pp_trace_options *options,
				      struct pp_error *error);
