/* An ELF file made up of sections that lie elsewhere in memory, since libdw reads nothing else. */
#pragma once

#include "base/buf.h"
#include "code/elf/file.h"

struct pp_elf_target {
	uint16_t machine;
	uint8_t word_size;
	bool big_endian;
};

static inline struct pp_elf_target pp_elf_target_of(const struct pp_elf *file)
{
	return (struct pp_elf_target){ file->header.e_machine, (uint8_t)pp_elf_word_size(file),
				       pp_elf_is_big_endian(file) };
}

struct pp_composed_section {
	const char *name;
	struct pp_bytes bytes; /* borrowed */
	uint64_t address;
};

struct pp_composed_elf {
	Elf *elf;
	struct pp_buf headers;
};

/* Its `elf` is NULL if libelf refuses. Free it either way. */
struct pp_composed_elf pp_elf_compose(struct pp_elf_target target,
				      const struct pp_composed_section *sections, size_t count);
void pp_composed_elf_free(struct pp_composed_elf *composed);
