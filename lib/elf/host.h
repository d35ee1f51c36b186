/* The code on this machine that is in no file. */
#pragma once

#include "base/buf.h"

/* The ELF image of this process's vDSO, or nothing. */
struct pp_bytes pp_host_vdso(void);

/* Appends the running kernel's build-id, if it shows one. */
void pp_host_kernel_build_id(struct pp_buf *out);
