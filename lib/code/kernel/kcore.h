/* The kernel's memory: /proc/kcore, which cannot be mapped, or a copy of it. */
#pragma once

#include "code/kernel/identity.h"

#define PP_LIVE_KCORE "/proc/kcore"

struct pp_kcore {
	int fd;
	struct pp_elf *file; /* its layout only: see pp_elf_peek() */
	char *kallsyms; /* beside it, where the kernel, perf and pcap-record put one; or NULL */
};

/* `path` is the file, its directory, or the directory that holds kcore_dir. */
struct pp_kcore *pp_kcore_open(const char *path, struct pp_error *error);
void pp_kcore_close(struct pp_kcore *kcore);

/* It has run-time addresses, so this fails if its kallsyms shows that it is of another boot. */
PP_CHECKED int pp_kcore_check_boot(const struct pp_kcore *kcore,
				   const struct pp_kernel_identity *kernel, struct pp_error *error);

/* Copies up to `size` bytes, and returns how many there were. `kcore` may be NULL. */
size_t pp_kcore_read(const struct pp_kcore *kcore, uint64_t address, uint8_t *to, size_t size);
