/* The code on this machine that is in no file. */
#pragma once

#include "base/buf.h"

/* The ELF image of this process's vDSO, or nothing. */
struct pp_bytes pp_host_vdso(void);

/* Appends that of i386 processes, if this is an x86-64 kernel that runs them. */
void pp_host_vdso32(struct pp_buf *out);

/* Appends the running kernel's build-id, if it shows one. */
void pp_host_kernel_build_id(struct pp_buf *out);

bool pp_host_is(const char *hostname);

/* Whether the running kernel has this release, as uname -r gives it. */
bool pp_host_kernel_is(const char *release);

/*
 * The inode number that the kernel reports for this process's mapping at `address`, or 0. On an
 * overlay it is the one in mmap records, which stat() may not give.
 */
uint64_t pp_host_mapped_inode(const void *address);
