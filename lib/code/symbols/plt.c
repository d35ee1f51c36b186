/*
 * Names for PLT stubs. Linkers differ in the order and size of stubs, so each is decoded: it jumps
 * through a slot of the GOT, and that slot's relocation names the target.
 */
#include "code/symbols/table.h"

#include "base/map.h"

struct plt {
	struct pp_symbol_table *table;
	const struct pp_elf *file;
	struct pp_map resolvers; /* address -> 1 + the index of its IFUNC symbol */
	struct pp_map slots;     /* address -> 1 + index in `targets` */
	PP_VEC(const char *) targets;
	PP_VEC(uint64_t) lazy_slots; /* in the order of .rela.plt */
	uint64_t got;                /* what %ebx holds in i386 code */
};

struct stub {
	uint64_t slot;
	size_t size; /* 0 if there is none here */
};

static void index_resolvers(struct plt *plt)
{
	const struct pp_table_symbol *symbols = plt->table->symbols.items;

	for (size_t i = 0; i < plt->table->symbols.count; i++) {
		if (!symbols[i].indirect)
			continue;

		uint64_t *best = pp_map_at(&plt->resolvers, symbols[i].start, 0);

		if (!*best || pp_symbol_compare(&symbols[i], &symbols[*best - 1]) < 0)
			*best = i + 1;
	}
}

static bool read_relocation(Elf_Data *data, bool has_addend, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (has_addend)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){ plain.r_offset, plain.r_info };
	return true;
}

/* A relocation without a symbol gives the address of an IFUNC's resolver. */
static const char *resolver_name(const struct plt *plt, const GElf_Rela *relocation,
				 bool has_addend)
{
	const size_t size = pp_elf_word_size(plt->file);
	uint64_t address = (uint64_t)relocation->r_addend;

	if (!has_addend) {
		const struct pp_bytes slot = pp_elf_bytes_at(plt->file, relocation->r_offset);

		address = slot.size < size
				  ? 0
				  : pp_load(slot.data, size, pp_elf_is_big_endian(plt->file));
	}
	if (plt->file->header.e_machine == EM_ARM)
		address &= ~UINT64_C(1);

	const uint64_t found = pp_map_get(&plt->resolvers, address, 0);

	return found ? plt->table->symbols.items[found - 1].name : NULL;
}

static void index_relocations(struct plt *plt, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf *elf = plt->file->elf;
	Elf_Scn *symbol_section = elf_getscn(elf, header->sh_link);
	Elf_Data *data = elf_getdata(section, NULL), *symbols = elf_getdata(symbol_section, NULL);
	const bool lazy = strstr(pp_elf_section_name(elf, header), ".plt"),
		   has_addend = header->sh_type == SHT_RELA;
	GElf_Shdr symbol_header = { 0 };
	GElf_Rela relocation;
	GElf_Sym symbol;

	gelf_getshdr(symbol_section, &symbol_header);
	for (int i = 0; read_relocation(data, has_addend, i, &relocation); i++) {
		const int index = (int)GELF_R_SYM(relocation.r_info);
		const char *name = !index ? resolver_name(plt, &relocation, has_addend)
				   : gelf_getsym(symbols, index, &symbol)
					   ? elf_strptr(elf, symbol_header.sh_link, symbol.st_name)
					   : NULL;

		if (lazy)
			PP_VEC_PUSH(&plt->lazy_slots, relocation.r_offset);
		if (name) {
			PP_VEC_PUSH(&plt->targets, name);
			*pp_map_at(&plt->slots, relocation.r_offset, 0) = plt->targets.count;
		}
	}
}

static struct stub decode_x86(const struct plt *plt, const uint8_t *code, size_t size,
			      uint64_t address)
{
	const bool wide = plt->file->header.e_machine == EM_X86_64;
	const bool endbr = size >= 16 && !memcmp(code, "\xf3\x0f\x1e", 3);
	size_t at = endbr ? 4 : 0;

	if (size < 8 || address % 8)
		return (struct stub){ 0 };
	if (endbr && code[at] == 0x68) { /* push: the lazy half of a stub in .plt.sec */
		const size_t index = pp_load_le32(code + at + 1) / (wide ? 1 : sizeof(Elf32_Rel));

		return (struct stub){ index < plt->lazy_slots.count ? plt->lazy_slots.items[index]
								    : 0,
				      16 };
	}
	if (endbr && !memcmp(code + at, "\x41\xbb", 2)) /* mold's mov $INDEX, %r11d */
		at += 6;
	else
		at += code[at] == 0xf2; /* bnd */
	if (code[at] != 0xff || (code[at + 1] != 0x25 && (wide || code[at + 1] != 0xa3)))
		return (struct stub){ 0 };

	const uint64_t operand = pp_sign_extend(pp_load_le32(code + at + 2), 32);
	const uint64_t slot = wide ? address + at + 6 + operand
				   : (uint32_t)(operand + (code[at + 1] == 0xa3 ? plt->got : 0));

	return (struct stub){ slot, endbr || code[6] == 0x68 ? 16 : 8 };
}

/* [bti c]; adrp x16, PAGE; ldr x17, [x16, OFFSET]; add; [autia1716]; br x17 */
static struct stub decode_aarch64(const uint8_t *code, size_t size, uint64_t address)
{
	const size_t at = size >= 4 && pp_load_le32(code) == 0xd503245f ? 4 : 0;

	if (size < at + 16)
		return (struct stub){ 0 };

	const uint32_t adrp = pp_load_le32(code + at), ldr = pp_load_le32(code + at + 4);
	const uint64_t pages = pp_sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);

	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return (struct stub){ 0 };
	return (struct stub){ ((((address + at) >> 12) + pages) << 12) +
				      (uint64_t)(ldr >> 10 & 0xfff) * 8,
			      at + (pp_load_le32(code + at + 12) == 0xd503219f ? 20 : 16) };
}

/* add ip, pc, A; add ip, ip, B ...; ldr pc, [ip, C]! */
static struct stub decode_arm(const uint8_t *code, size_t size, uint64_t address)
{
	uint32_t slot = (uint32_t)address + 8;

	for (size_t at = 0; at + 4 <= PP_MIN(size, 16); at += 4) {
		const uint32_t word = pp_load_le32(code + at), byte = word & 0xff,
			       rotation = (word >> 8 & 15) * 2;

		if (at && word >> 12 == 0xe5bcf)
			return (struct stub){ slot + (word & 0xfff), at + 4 };
		if (word >> 12 != (at ? 0xe28cc : 0xe28fc))
			break;
		slot += byte >> rotation | byte << (32 - rotation) % 32;
	}
	return (struct stub){ 0 };
}

/* auipc t3, HIGH; ld t3, LOW(t3); jalr t1, t3; nop */
static struct stub decode_riscv(const uint8_t *code, size_t size, uint64_t address)
{
	if (size < 16 || (pp_load_le32(code) & 0xfff) != 0xe17)
		return (struct stub){ 0 };
	return (struct stub){ address + pp_sign_extend(pp_load_le32(code) & 0xfffff000, 32) +
				      pp_sign_extend(pp_load_le32(code + 4) >> 20, 12),
			      16 };
}

static struct stub decode(const struct plt *plt, const uint8_t *code, size_t size, uint64_t address)
{
	switch (plt->file->header.e_machine) {
	case EM_386:
	case EM_X86_64:
		return decode_x86(plt, code, size, address);
	case EM_AARCH64:
		return decode_aarch64(code, size, address);
	case EM_ARM:
		return decode_arm(code, size, address);
	case EM_RISCV:
		return decode_riscv(code, size, address);
	default:
		return (struct stub){ 0 };
	}
}

static void add_stub(struct plt *plt, uint64_t start, uint64_t end, const char *target)
{
	if (start >= end)
		return;

	char *name = target ? pp_format("%.*s@plt", (int)strcspn(target, "@"), target)
			    : pp_strdup("[plt]");

	PP_VEC_PUSH(&plt->table->symbols,
		    (struct pp_table_symbol){
			    .start = start,
			    .size = end - start,
			    .name = pp_symbol_table_keep(plt->table, pp_bytes_of(name)) });
	free(name);
}

/* What belongs to no named stub, such as the code that calls the dynamic linker, is [plt]. */
static void add_stubs(struct plt *plt, struct pp_bytes code, uint64_t address)
{
	size_t named = 0;

	for (size_t at = 0; at < code.size;) {
		const struct stub stub = decode(plt, code.data + at, code.size - at, address + at);
		const uint64_t target = stub.size ? pp_map_get(&plt->slots, stub.slot, 0) : 0;

		if (!target) {
			at += 4;
			continue;
		}
		add_stub(plt, address + named, address + at, NULL);
		named = PP_MIN(at + stub.size, code.size);
		add_stub(plt, address + at, address + named, plt->targets.items[target - 1]);
		at = named;
	}
	add_stub(plt, address + named, address + code.size, NULL);
}

void pp_symbol_table_add_plt(struct pp_symbol_table *table, const struct pp_elf *file)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt" };
	struct plt plt = { table, file };
	GElf_Shdr header;

	if (file->header.e_type == ET_REL)
		return;
	if (pp_elf_section(file->elf, ".got.plt", &header) ||
	    pp_elf_section(file->elf, ".got", &header))
		plt.got = header.sh_addr;
	index_resolvers(&plt);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
			index_relocations(&plt, section, &header);
	for (size_t i = 0; i < PP_COUNT(names); i++) {
		Elf_Scn *section = pp_elf_section(file->elf, names[i], &header);

		if (section && header.sh_flags & SHF_EXECINSTR)
			add_stubs(&plt, pp_elf_section_bytes(section), header.sh_addr);
	}
	pp_map_free(&plt.resolvers);
	pp_map_free(&plt.slots);
	PP_VEC_FREE(&plt.targets);
	PP_VEC_FREE(&plt.lazy_slots);
}
