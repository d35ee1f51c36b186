/* The recorded kernel's code: its memory, or else its image. */
#pragma once

#include "code/elf/binaries.h"
#include "code/kernel/kcore.h"

struct pp_kernel_code {
	struct pp_kcore *kcore;       /* or NULL */
	const struct pp_elf *vmlinux; /* likewise */
	struct pp_elf *given;         /* by --vmlinux */
	uint64_t shift;               /* from recorded addresses to those of vmlinux */
	uint64_t switch_address;      /* of __switch_to, or 0 */
	bool recorded;                /* the recording has a mapping for the kernel */
	struct pp_error problem;      /* why a file that was given is refused */
};

/* Takes the files that the user named; if both are NULL, looks for the recorded kernel's. */
struct pp_kernel_code *pp_kernel_code_find(struct pp_binaries *binaries, const struct pp_defs *defs,
					   const char *release, const char *kcore,
					   const char *vmlinux);
void pp_kernel_code_destroy(struct pp_kernel_code *kernel);
