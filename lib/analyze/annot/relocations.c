#include "analyze/annot/relocations.h"
#include "base/search.h"

#include <inttypes.h>

struct relocator {
	const struct pp_elf *file;
	struct pp_defs *defs;
	Elf_Data *symbols;
	size_t names, text; /* sections */
};

/* The assembler refers to what is local by its section, so look for a better name there. */
static pp_id name_target(const struct relocator *relocator, GElf_Sym symbol, uint64_t offset)
{
	Elf *elf = relocator->file->elf;
	GElf_Shdr section;
	GElf_Sym other;

	for (int i = 1; !symbol.st_name && gelf_getsym(relocator->symbols, i, &other); i++) {
		if (other.st_shndx == symbol.st_shndx && other.st_name &&
		    offset - other.st_value < other.st_size) {
			offset -= other.st_value;
			symbol = other;
		}
	}

	const char *name = symbol.st_name ? elf_strptr(elf, relocator->names, symbol.st_name)
			   : gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &section)
				   ? pp_elf_section_name(elf, &section)
				   : NULL;
	char *text = pp_format("%s+0x%" PRIx64, name ? name : PP_UNKNOWN, offset);
	const pp_id id = pp_add_string(relocator->defs, offset || !name ? text : name);

	free(text);
	return id;
}

static void apply(const struct relocator *relocator, const GElf_Rela *relocation,
		  struct pp_listed_insn *listed)
{
	struct pp_disasm_insn *insn = &listed->insn;
	const uint64_t type = GELF_R_TYPE(relocation->r_info);
	uint64_t offset = (uint64_t)relocation->r_addend;
	GElf_Sym symbol;

	if (!gelf_getsym(relocator->symbols, (int)GELF_R_SYM(relocation->r_info), &symbol))
		return;
	/* x86 counts from the end of the instruction. */
	if (relocator->file->header.e_machine == EM_X86_64 &&
	    (type == R_X86_64_PC32 || type == R_X86_64_PLT32))
		offset += insn->address + insn->size - relocation->r_offset;
	insn->has_target = true;
	insn->target = symbol.st_shndx == relocator->text ? symbol.st_value + offset : 0;
	if (symbol.st_shndx != relocator->text)
		listed->target_name = name_target(relocator, symbol, offset);
}

static void apply_section(const struct relocator *relocator, Elf_Data *relocations,
			  struct pp_listing *listing)
{
	GElf_Rela relocation;

	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		if (relocation.r_offset - listing->code.address >= listing->code.bytes.size)
			continue;

		const size_t after =
			PP_VEC_RANK(&listing->insns, insn.address, relocation.r_offset);

		if (after)
			apply(relocator, &relocation, &listing->insns.items[after - 1]);
	}
}

void pp_listing_relocate(struct pp_listing *listing, struct pp_defs *defs)
{
	const struct pp_elf *file = listing->code.file;
	GElf_Shdr header, table;

	if (!file || file->header.e_type != ET_REL)
		return;

	const size_t text = elf_ndxscn(pp_elf_section(file->elf, ".text", NULL));

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
		    header.sh_info != text)
			continue;

		Elf_Scn *symbols = elf_getscn(file->elf, header.sh_link);

		if (gelf_getshdr(symbols, &table))
			apply_section(&(struct relocator){ file, defs, elf_getdata(symbols, NULL),
							   table.sh_link, text },
				      elf_getdata(section, NULL), listing);
	}
}
