/* The bytes of traced code: from binaries, from the recording itself, and from the kernel. */
#pragma once

#include "trace/decoder.h"

struct pp_image;

/* Borrows the host. */
struct pp_image *pp_image_create(const struct pp_trace_host *host);
void pp_image_destroy(struct pp_image *image);

/* The definitions are being dropped. */
void pp_image_forget(struct pp_image *image);

/* The mapping with the code at an address of a process, or of the `guest` that it runs; or 0. */
pp_id pp_image_mapping(struct pp_image *image, int32_t pid, uint64_t time, uint64_t address,
		       bool guest);

/* Whether any kernel's code is at hand. */
bool pp_image_has_kernel(struct pp_image *image);

/* Where the kernel changes from one thread's stack to another's, or 0 if that is not known. */
uint64_t pp_image_switch_address(struct pp_image *image);

/* NULL if a mapping's code can be read; otherwise why not, in words that outlive resets. */
const char *pp_image_problem(struct pp_image *image, pp_id mapping);

/* Copies up to `size` bytes, and returns how many there were. */
size_t pp_image_read(struct pp_image *image, pp_id mapping, uint64_t address, uint8_t *to,
		     size_t size);

/* The ELF file behind an address and its virtual address there, or NULL. It outlives resets. */
const struct pp_elf *pp_image_file(struct pp_image *image, pp_id mapping, uint64_t address,
				   uint64_t *vaddr);

/* The file that has its full symbol table, or NULL. */
const struct pp_elf *pp_image_debug_file(struct pp_image *image, pp_id mapping);

/* Checks the files that the options name before any work is done. */
PP_CHECKED int pp_image_check_options(const struct pp_trace_options *options,
				      struct pp_error *error);
