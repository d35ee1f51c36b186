/* A copy of a binary for programs that would follow its links to debug files, wherever they lead.
 */
#pragma once

#include "elf/file.h"

/* Writes `file` to `fd`, with its debug sections nameless and empty. Returns -1 and sets errno. */
PP_CHECKED int pp_elf_write_unlinked(const struct pp_elf *file, int fd);
