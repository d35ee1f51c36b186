/* A copy of a binary for programs that would follow its debug links, wherever they lead. */
#pragma once

#include "code/elf/file.h"

/* Writes `file` to `fd`, with its debug sections nameless and empty. Returns -1 and sets errno. */
PP_CHECKED int pp_elf_write_unlinked(const struct pp_elf *file, int fd);
