#include "code/dwarf/sections.h"

#include "base/file.h"
#include "base/parse.h"
#include "code/dwarf/relocate.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum {
	COMPRESSED_WITH_ZSTD = 2
};

/* libdw inflates every section that it knows at the start, and these are a third of the bytes. */
static bool is_unused(const char *name)
{
	return pp_starts_with(name, ".debug_loc") || pp_starts_with(name, ".debug_mac") ||
	       pp_starts_with(name, ".debug_pub") || !strcmp(name, ".debug_aranges");
}

/* libdw would follow it itself, and open whatever is there. */
static bool is_link(const char *name)
{
	return strstr(name, "debugaltlink");
}

/* libelf has known zstd only since 0.189, and only if it was built with it. */
static void inflate_zstd(struct pp_dwarf_sections *sections, Elf_Scn *section, GElf_Shdr *header)
{
	const size_t skipped = gelf_fsize(sections->elf, ELF_T_CHDR, 1, EV_CURRENT);
	Elf_Data *raw = elf_rawdata(section, NULL), *data = elf_getdata(section, NULL);
	GElf_Chdr compression;

	if (!raw || !data || !gelf_getchdr(section, &compression) ||
	    compression.ch_type != COMPRESSED_WITH_ZSTD)
		return;

	void *plain =
		malloc(compression.ch_size); /* the size is unchecked, so failure is not fatal */

	if (!plain ||
	    ZSTD_decompress(plain, compression.ch_size, (const char *)data->d_buf + skipped,
			    data->d_size - skipped) != compression.ch_size) {
		free(plain);
		return;
	}
	PP_VEC_PUSH(&sections->buffers, plain);
	/* Which of the two libdw reads depends on its version. */
	raw->d_buf = data->d_buf = plain;
	raw->d_type = data->d_type = ELF_T_BYTE;
	raw->d_size = data->d_size = header->sh_size = compression.ch_size;
	header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	gelf_update_shdr(section, header);
}

/* libdw refuses a dwz file that holds only strings, so its note is passed off as a table that is
 * never read. */
static void admit_bare_strings(Elf *elf)
{
	static const char name[] = ".debug_frame";
	GElf_Shdr header;
	size_t names;

	if (pp_elf_section(elf, ".debug_str", NULL) && !pp_elf_section(elf, ".debug_info", NULL) &&
	    !pp_elf_section(elf, name, NULL) &&
	    pp_elf_section(elf, ".note.gnu.build-id", &header) &&
	    elf_getshdrstrndx(elf, &names) == 0)
		memcpy(elf_strptr(elf, names, header.sh_name), name, sizeof(name));
}

static bool prepare(struct pp_dwarf_sections *sections, bool relocatable)
{
	GElf_Shdr header;

	sections->code_start = UINT64_MAX;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(sections->elf, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		if (header.sh_flags & SHF_EXECINSTR)
			sections->code_start = PP_MIN(sections->code_start, header.sh_addr);

		const char *name = pp_elf_section_name(sections->elf, &header);
		const bool compressed = header.sh_flags & SHF_COMPRESSED;

		if (is_link(name) || (compressed && is_unused(name))) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		} else if (compressed) {
			inflate_zstd(sections, section, &header);
		}
	}
	if (relocatable)
		sections->code_start = sections->bias = PP_RELOCATED_TEXT;
	return !relocatable || pp_dwarf_relocate(sections->elf);
}

static struct pp_bytes content(Elf *elf, const char *name, const char *old_compressed_name)
{
	GElf_Shdr header;
	Elf_Scn *section = pp_elf_section(elf, name, &header);

	if (!section)
		section = pp_elf_section(elf, old_compressed_name, &header);
	return pp_elf_section_bytes(section && !(header.sh_flags & SHF_COMPRESSED) ? section
										   : NULL);
}

/* libdw finds the .dwo files beside a binary through its descriptor, so the file is opened anew. */
static int reopen(const struct pp_elf *file)
{
	const int fd = file->inode ? pp_open_regular(file->path) : -1;
	struct stat status;

	if (fd < 0 || (fstat(fd, &status) == 0 && status.st_ino == file->inode))
		return fd;
	close(fd);
	return -1;
}

bool pp_dwarf_sections_open(struct pp_dwarf_sections *sections, const struct pp_elf *file)
{
	const int fd = reopen(file);

	*sections = (struct pp_dwarf_sections){ .big_endian = pp_elf_is_big_endian(file) };
	if (fd >= 0) {
		sections->path = realpath(file->path, NULL);
		sections->elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	} else {
		char *copy =
			memcpy(pp_alloc(file->bytes.size, 1), file->bytes.data, file->bytes.size);

		PP_VEC_PUSH(&sections->buffers, copy);
		sections->elf = elf_memory(copy, file->bytes.size);
	}
	if (sections->elf && prepare(sections, file->header.e_type == ET_REL)) {
		admit_bare_strings(sections->elf);
		sections->dwarf = dwarf_begin_elf(sections->elf, DWARF_C_READ, NULL);
		sections->line = content(sections->elf, ".debug_line", ".zdebug_line");
		sections->line_str = content(sections->elf, ".debug_line_str", ".zdebug_line_str");
		sections->str = content(sections->elf, ".debug_str", ".zdebug_str");
	}
	if (fd >= 0) {
		elf_cntl(sections->elf, ELF_C_FDDONE);
		close(fd);
	}
	return sections->dwarf != NULL;
}

void pp_dwarf_sections_close(struct pp_dwarf_sections *sections)
{
	dwarf_end(sections->dwarf);
	elf_end(sections->elf);
	for (size_t i = 0; i < sections->buffers.count; i++)
		free(sections->buffers.items[i]);
	PP_VEC_FREE(&sections->buffers);
	free(sections->path);
	*sections = (struct pp_dwarf_sections){ 0 };
}
