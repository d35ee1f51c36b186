/* Chooses the engine, and on Arm tells Arm code, Thumb code and data apart. */
#include "code/disasm/engine.h"

/* The letters of Arm's mapping symbols. */
enum content {
	CONTENT_ARM = 'a',
	CONTENT_DATA = 'd',
	CONTENT_THUMB = 't',
};

struct region {
	uint64_t start;
	char content;
};

struct pp_disassembler {
	struct pp_disasm_options options;
	const struct pp_elf *file; /* whose regions these are */
	PP_VEC(struct region) regions;
};

struct pp_disassembler *pp_disassembler_create(const struct pp_disasm_options *options)
{
	struct pp_disassembler *disassembler = pp_alloc(1, sizeof(*disassembler));

	disassembler->options = *options;
	return disassembler;
}

void pp_disassembler_destroy(struct pp_disassembler *disassembler)
{
	PP_VEC_FREE(&disassembler->regions);
	free(disassembler);
}

static int compare_regions(const void *a, const void *b)
{
	const struct region *first = a, *second = b;

	if (first->start != second->start)
		return PP_COMPARE(first->start, second->start);
	return PP_COMPARE(first->content == CONTENT_DATA, second->content == CONTENT_DATA);
}

/* A stripped file has no mapping symbols, but its Thumb functions still have odd addresses. */
static void add_region(struct pp_disassembler *disassembler, const GElf_Sym *symbol,
		       const char *name)
{
	GElf_Shdr section;

	if (!name ||
	    !gelf_getshdr(elf_getscn(disassembler->file->elf, symbol->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR))
		return;
	if (name[0] == '$' && name[1] && (!name[2] || name[2] == '.'))
		PP_VEC_PUSH(&disassembler->regions, (struct region){ symbol->st_value, name[1] });
	else if (GELF_ST_TYPE(symbol->st_info) == STT_FUNC)
		PP_VEC_PUSH(&disassembler->regions,
			    (struct region){ symbol->st_value & ~(uint64_t)1,
					     symbol->st_value & 1 ? CONTENT_THUMB : CONTENT_ARM });
}

static void load_regions(struct pp_disassembler *disassembler, const struct pp_elf *file)
{
	GElf_Shdr section;
	GElf_Sym symbol;

	disassembler->file = file;
	disassembler->regions.count = 0;
	if (!file || (file->header.e_machine != EM_ARM && file->header.e_machine != EM_AARCH64))
		return;
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));) {
		if (!gelf_getshdr(scn, &section) ||
		    (section.sh_type != SHT_SYMTAB && section.sh_type != SHT_DYNSYM))
			continue;

		Elf_Data *data = elf_getdata(scn, NULL);

		for (int i = 0; gelf_getsym(data, i, &symbol); i++)
			add_region(disassembler, &symbol,
				   elf_strptr(file->elf, section.sh_link, symbol.st_name));
	}
	PP_VEC_SORT(&disassembler->regions, compare_regions);
}

static void add_data(const struct pp_code *code, struct pp_disassembly *out)
{
	for (size_t at = 0; at < code->bytes.size; at += 4)
		pp_disassembly_add_bytes(out, code->address + at,
					 (struct pp_bytes){ code->bytes.data + at,
							    PP_MIN(4, code->bytes.size - at) });
}

static int disassemble_regions(const struct pp_disassembler *disassembler,
			       const struct pp_code *code, struct pp_disassembly *out,
			       struct pp_error *error)
{
	const struct region *regions = disassembler->regions.items;
	struct pp_code part = *code;
	char content = CONTENT_ARM;
	size_t next = 0;

	for (size_t at = 0; at < code->bytes.size; at += part.bytes.size) {
		part.address = code->address + at;
		part.bytes = (struct pp_bytes){ code->bytes.data + at, code->bytes.size - at };
		while (next < disassembler->regions.count && regions[next].start <= part.address)
			content = regions[next++].content;
		if (next < disassembler->regions.count)
			part.bytes.size =
				PP_MIN(part.bytes.size, regions[next].start - part.address);
		if (content == CONTENT_DATA)
			add_data(&part, out);
		else if (pp_disassemble_capstone(&part, content == CONTENT_THUMB, out, error) < 0)
			return -1;
	}
	return 0;
}

int pp_disassemble(struct pp_disassembler *disassembler, const struct pp_code *code,
		   struct pp_disassembly *out, struct pp_error *error)
{
	if (disassembler->options.objdump && code->file)
		return pp_disassemble_objdump(code, &disassembler->options, out, error);
	if (pp_isa_is_x86(code->isa)) {
		pp_disassemble_x86(code, disassembler->options.intel, out);
		return 0;
	}
	if (disassembler->file != code->file)
		load_regions(disassembler, code->file);
	return disassemble_regions(disassembler, code, out, error);
}
