#include "code/elf/unlinked.h"

#include "base/file.h"

static bool is_for_debugging(const struct pp_elf *file, const GElf_Shdr *header)
{
	return strstr(pp_elf_section_name(file->elf, header), "debug");
}

static int write_part(const struct pp_elf *file, int fd, uint64_t start, uint64_t end)
{
	return pp_write_at(fd, (struct pp_bytes){ file->bytes.data + start, end - start }, start);
}

/* The debug sections are most of a large file, and become holes. */
static int write_contents(const struct pp_elf *file, int fd)
{
	uint64_t done = 0;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || !is_for_debugging(file, &header) ||
		    header.sh_type != SHT_PROGBITS || header.sh_flags & SHF_ALLOC ||
		    header.sh_offset < done || header.sh_offset > file->bytes.size ||
		    header.sh_size > file->bytes.size - header.sh_offset)
			continue;
		if (write_part(file, fd, done, header.sh_offset) < 0)
			return -1;
		done = header.sh_offset + header.sh_size;
	}
	return write_part(file, fd, done, file->bytes.size);
}

int pp_elf_write_unlinked(const struct pp_elf *file, int fd)
{
	static const uint8_t no_name[sizeof(Elf32_Word)]; /* the first member of either class */
	const size_t entry_size = gelf_fsize(file->elf, ELF_T_SHDR, 1, EV_CURRENT);
	GElf_Shdr header;

	if (write_contents(file, fd) < 0)
		return -1;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && is_for_debugging(file, &header) &&
		    pp_write_at(fd, (struct pp_bytes){ no_name, sizeof(no_name) },
				file->header.e_shoff + elf_ndxscn(section) * entry_size) < 0)
			return -1;
	return 0;
}
