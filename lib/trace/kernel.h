/* The traced kernel's code: a copy of its memory, or else its image. */
#pragma once

#include "trace/decoder.h"

/* /proc/kcore is far too large to map, and cannot be. */
struct pp_kcore {
	int fd;
	PP_VEC(struct pp_segment) segments;
};

struct pp_kernel_code {
	struct pp_kcore kcore;        /* without segments if there is none */
	const struct pp_elf *vmlinux; /* or NULL */
	struct pp_elf *given;         /* by --vmlinux */
	uint64_t slide;               /* from vmlinux's addresses to those of the run */
	uint64_t switch_address;      /* of __switch_to, or 0 */
	bool recorded;                /* the recording has a mapping for the kernel */
	const char *problem;          /* why a file that was given is refused */
};

/* Takes the files that the options name; without any, looks for the recorded kernel's. */
struct pp_kernel_code *pp_kernel_code_find(const struct pp_trace_host *host);
void pp_kernel_code_destroy(struct pp_kernel_code *kernel);

/* Copies up to `size` bytes, and returns how many there were. */
size_t pp_kcore_read(const struct pp_kcore *kcore, uint64_t address, uint8_t *to, size_t size);

PP_CHECKED int pp_kcore_check_file(const char *path, struct pp_error *error);
