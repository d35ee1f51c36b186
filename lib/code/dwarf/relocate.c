#include "code/dwarf/relocate.h"

#include "base/parse.h"
#include "code/elf/file.h"

struct target {
	GElf_Ehdr header;
	Elf_Data *bytes, *symbols;
};

/* The bytes that an absolute relocation sets, or 0. */
static size_t width_of(unsigned int machine, uint64_t type)
{
	static const struct {
		unsigned int machine, word, doubleword;
	} types[] = {
		{ EM_X86_64, R_X86_64_32, R_X86_64_64 },
		{ EM_AARCH64, R_AARCH64_ABS32, R_AARCH64_ABS64 },
		{ EM_PPC64, R_PPC64_ADDR32, R_PPC64_ADDR64 },
		{ EM_S390, R_390_32, R_390_64 },
	};

	for (size_t i = 0; i < PP_COUNT(types); i++)
		if (types[i].machine == machine)
			return type == types[i].word ? 4 : type == types[i].doubleword ? 8 : 0;
	return 0;
}

/* 1 and not 0 for what is set aside, since a pair of zeros ends a list of ranges. */
static uint64_t base_of(Elf *elf, size_t index)
{
	GElf_Shdr header;

	if (!gelf_getshdr(elf_getscn(elf, index), &header) || !(header.sh_flags & SHF_ALLOC))
		return 0;
	return strcmp(pp_elf_section_name(elf, &header), ".text") ? 1 : PP_RELOCATED_TEXT;
}

static bool apply(Elf *elf, const struct target *target, const GElf_Rela *relocation)
{
	const size_t width = width_of(target->header.e_machine, GELF_R_TYPE(relocation->r_info));
	const bool big_endian = target->header.e_ident[EI_DATA] == ELFDATA2MSB;
	GElf_Sym symbol;

	if (!GELF_R_TYPE(relocation->r_info))
		return true;
	if (!width || target->bytes->d_size < width ||
	    relocation->r_offset > target->bytes->d_size - width ||
	    !gelf_getsym(target->symbols, (int)GELF_R_SYM(relocation->r_info), &symbol))
		return false;

	uint8_t *place = (uint8_t *)target->bytes->d_buf + relocation->r_offset;
	uint64_t value =
		base_of(elf, symbol.st_shndx) + symbol.st_value + (uint64_t)relocation->r_addend;

	for (size_t i = 0; i < width; i++, value >>= 8)
		place[big_endian ? width - 1 - i : i] = (uint8_t)value;
	return true;
}

static bool apply_section(Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Scn *changed = elf_getscn(elf, header->sh_info);
	struct target target = { .symbols = elf_getdata(elf_getscn(elf, header->sh_link), NULL) };
	GElf_Shdr changed_header;
	GElf_Rela relocation;

	if (!gelf_getshdr(changed, &changed_header) || changed_header.sh_type == SHT_NOBITS)
		return true;

	const char *name = pp_elf_section_name(elf, &changed_header);

	if (pp_starts_with(name, ".zdebug_"))
		return false;
	if (!pp_starts_with(name, ".debug_") || pp_starts_with(name, ".debug_loc") ||
	    !strcmp(name, ".debug_frame"))
		return true;
	if (header->sh_type == SHT_REL || !gelf_getehdr(elf, &target.header) ||
	    (changed_header.sh_flags & SHF_COMPRESSED && elf_compress(changed, 0, 0) < 0) ||
	    !(target.bytes = elf_getdata(changed, NULL)) || !target.bytes->d_buf)
		return false;
	for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &relocation); i++)
		if (!apply(elf, &target, &relocation))
			return false;
	return true;
}

bool pp_dwarf_relocate(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL) &&
		    !apply_section(elf, section, &header))
			return false;
	return true;
}
