/* Symbols from .symtab and .dynsym. */
#include "code/symbols/table.h"

#include "base/parse.h"

enum {
	VERSION_HIDDEN = 0x8000
};

struct source {
	struct pp_symbol_table *table;
	const struct pp_elf *file;
	size_t only_section; /* in a relocatable file */
};

/* Arm's and RISC-V's marks of code and data, and labels that the assembler left. */
static bool is_marker(const char *name)
{
	return (name[0] == '$' && name[1] &&
		(!name[2] || name[2] == '.' || pp_starts_with(name, "$xrv"))) ||
	       pp_starts_with(name, ".L") || pp_starts_with(name, ".annobin");
}

static void add_symbol(const struct source *source, const GElf_Sym *symbol, size_t section_index,
		       const char *name, bool obsolete)
{
	const unsigned int type = GELF_ST_TYPE(symbol->st_info),
			   binding = GELF_ST_BIND(symbol->st_info);
	const struct pp_elf *file = source->file;
	GElf_Shdr section;

	if (!name || !name[0] || is_marker(name) || section_index == SHN_UNDEF ||
	    (file->header.e_type == ET_REL && section_index != source->only_section) ||
	    !gelf_getshdr(elf_getscn(file->elf, section_index), &section) ||
	    !(section.sh_flags & SHF_ALLOC))
		return;

	const bool code = section.sh_flags & SHF_EXECINSTR;
	const bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
	const bool thumb = file->header.e_machine == EM_ARM && function;
	const char *version = strchr(name + 1, '@');

	if (!function && !(type == STT_NOTYPE && (code || symbol->st_size)) &&
	    !(type == STT_OBJECT && symbol->st_size))
		return;
	if (symbol->st_value - section.sh_addr >= section.sh_size)
		return; /* it marks an end, as etext does */
	if (version) {
		obsolete |= version[1] != '@';
		name = pp_symbol_table_keep(
			source->table,
			(struct pp_bytes){ (const uint8_t *)name, (size_t)(version - name) });
	}
	PP_VEC_PUSH(&source->table->symbols,
		    (struct pp_table_symbol){
			    .start = symbol->st_value & ~(uint64_t)thumb,
			    .size = symbol->st_size,
			    .limit = section.sh_addr + section.sh_size,
			    .name = name,
			    .rank = obsolete               ? PP_RANK_OBSOLETE
				    : binding == STB_LOCAL ? PP_RANK_LOCAL
				    : binding == STB_WEAK  ? PP_RANK_WEAK
							   : PP_RANK_GLOBAL,
			    .data = !code,
			    .indirect = type == STT_GNU_IFUNC,
			    .label = type == STT_NOTYPE && binding == STB_LOCAL,
		    });
}

/* The data of the section of a type that accompanies a symbol table, or NULL. */
static Elf_Data *companion(Elf *elf, Elf_Scn *symbols, uint32_t type)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == type &&
		    header.sh_link == elf_ndxscn(symbols))
			return elf_getdata(section, NULL);
	return NULL;
}

static void add_section(const struct source *source, Elf_Scn *section, size_t names)
{
	Elf *elf = source->file->elf;
	Elf_Data *symbols = elf_getdata(section, NULL),
		 *versions = companion(elf, section, SHT_GNU_versym);
	Elf_Data *indices = companion(elf, section, SHT_SYMTAB_SHNDX);
	Elf32_Word large_index = 0;
	GElf_Versym version;
	GElf_Sym symbol;

	for (int i = 0; gelf_getsymshndx(symbols, indices, i, &symbol, &large_index); i++)
		if (symbol.st_shndx < SHN_LORESERVE || symbol.st_shndx == SHN_XINDEX)
			add_symbol(source, &symbol,
				   symbol.st_shndx == SHN_XINDEX ? large_index : symbol.st_shndx,
				   elf_strptr(elf, names, symbol.st_name),
				   gelf_getversym(versions, i, &version) &&
					   version & VERSION_HIDDEN);
}

/* The kernel puts a module's first section of code at its start; where others go depends on its
 * version. */
static size_t first_code_section(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    header.sh_size)
			return strcmp(pp_elf_section_name(elf, &header), ".text")
				       ? 0
				       : elf_ndxscn(section);
	return 0;
}

void pp_symbol_table_add_elf(struct pp_symbol_table *table, const struct pp_elf *file)
{
	const struct source source = { table, file, first_code_section(file->elf) };
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			add_section(&source, section, header.sh_link);
}
