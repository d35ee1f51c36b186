/* An ELF file, mapped into memory. It holds no descriptor, so any number can be open. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"

#include <gelf.h>

struct pp_segment {
	uint64_t offset, vaddr, file_size, memory_size;
	bool executable;
};

struct pp_elf {
	char *path;
	Elf *elf;
	GElf_Ehdr header;
	struct pp_bytes bytes;
	struct pp_bytes build_id;
	PP_VEC(struct pp_segment) segments; /* the loadable ones */
	uint64_t inode, mtime;              /* 0 for an image or a copy */
	uint32_t generation;                /* of the inode; 0 if the file system does not tell */
	uint8_t *image;
};

/* NULL, with the reason but not the path in `error`, unless it is a regular file and ELF. */
struct pp_elf *pp_elf_open(const char *path, struct pp_error *error);

/* The same, but it maps nothing: all members but `bytes` are valid, and no more can be read. */
struct pp_elf *pp_elf_peek(const char *path, struct pp_error *error);
struct pp_elf *pp_elf_peek_open(int fd, const char *path, struct pp_error *error);

/* As pp_elf_open(), for a copy of bytes in memory. */
struct pp_elf *pp_elf_open_image(const char *name, struct pp_bytes image, struct pp_error *error);

/* As pp_elf_open(), for a temporary file, whose inode and time mean nothing. */
struct pp_elf *pp_elf_open_copy(int fd, const char *name, struct pp_error *error);

/* Whether it has been written to since it was opened, which changes the mapped bytes too. */
bool pp_elf_has_changed(const struct pp_elf *file);

/* Whether two files would put the same code into memory. */
bool pp_elf_same_code(const struct pp_elf *first, const struct pp_elf *second);

void pp_elf_close(struct pp_elf *file);

/* Between file offsets and the file's own virtual addresses. False outside every segment. */
PP_CHECKED bool pp_elf_vaddr(const struct pp_elf *file, uint64_t offset, uint64_t *vaddr);
PP_CHECKED bool pp_elf_offset(const struct pp_elf *file, uint64_t vaddr, uint64_t *offset);

/* The first section with this name and with bytes in the file, or NULL. `header` may be NULL. */
Elf_Scn *pp_elf_section(Elf *elf, const char *name, GElf_Shdr *header);

/* Never NULL. */
const char *pp_elf_section_name(Elf *elf, const GElf_Shdr *header);

/* A section's content as libelf holds it; nothing for NULL. */
struct pp_bytes pp_elf_section_bytes(Elf_Scn *section);

/* The file's bytes from a virtual address to the end of its segment, or nothing. */
struct pp_bytes pp_elf_bytes_at(const struct pp_elf *file, uint64_t vaddr);

static inline bool pp_elf_is_big_endian(const struct pp_elf *file)
{
	return file->header.e_ident[EI_DATA] == ELFDATA2MSB;
}

static inline size_t pp_elf_word_size(const struct pp_elf *file)
{
	return file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

/* The GNU build-id among notes that have the given byte order, or nothing. */
struct pp_bytes pp_build_id_in_notes(struct pp_bytes notes, bool big_endian);

/* The kernel and perf keep only the first 20 bytes of a longer build-id. */
bool pp_build_id_matches(struct pp_bytes recorded, struct pp_bytes actual);
