/* ELF images that are stored compressed. Each function returns NULL if there is none that can be
 * read. */
#pragma once

#include "code/elf/file.h"

/* The symbols that a stripped file holds in .gnu_debugdata. */
struct pp_elf *pp_open_mini_debug_info(const struct pp_elf *file);

/* A file that xz or zstd has compressed, as distributions do with kernel modules. */
struct pp_elf *pp_elf_open_compressed(const char *path);
