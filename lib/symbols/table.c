#include "symbols/table.h"

void pp_symbol_table_free(struct pp_symbol_table *table)
{
	PP_VEC_FREE(&table->symbols);
	pp_pool_free(&table->names);
}

/* Of aliases, the one that people would write comes first: sized, public, few underscores, long. */
static int compare_symbols(const void *left, const void *right)
{
	const struct pp_table_symbol *a = left, *b = right;

	if (a->start != b->start)
		return PP_COMPARE(a->start, b->start);
	if (!a->size != !b->size)
		return a->size ? -1 : 1;
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return PP_COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	if (a->rank != b->rank)
		return PP_COMPARE(b->rank, a->rank);
	return strlen(a->name) != strlen(b->name) ? PP_COMPARE(strlen(b->name), strlen(a->name))
						  : strcmp(a->name, b->name);
}

static uint32_t enclosing(const struct pp_table_symbol *symbols, uint32_t candidate,
			  uint64_t address)
{
	while (candidate && address - symbols[candidate - 1].start >= symbols[candidate - 1].size)
		candidate = symbols[candidate - 1].enclosing;
	return candidate;
}

void pp_symbol_table_finish(struct pp_symbol_table *table)
{
	struct pp_table_symbol *symbols = table->symbols.items;
	const size_t count = table->symbols.count;
	uint32_t kept = 0;

	PP_VEC_SORT(&table->symbols, compare_symbols);
	for (size_t i = 0, next; i < count; i = next) {
		struct pp_table_symbol symbol = symbols[i];

		for (next = i + 1; next < count && symbols[next].start == symbol.start;)
			next++;
		symbol.enclosing = enclosing(symbols, kept, symbol.start);
		if (!symbol.size && symbol.enclosing)
			continue; /* a label inside a function */
		if (!symbol.size) {
			const uint64_t end = next < count
						     ? PP_MIN(symbols[next].start, symbol.limit)
						     : symbol.limit;

			symbol.size = end > symbol.start ? end - symbol.start : 0;
		}
		symbols[kept++] = symbol;
	}
	table->symbols.count = kept;
}

const struct pp_table_symbol *pp_symbol_table_find(const struct pp_symbol_table *table,
						   uint64_t address)
{
	size_t low = 0, high = table->symbols.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (table->symbols.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	low = enclosing(table->symbols.items, (uint32_t)low, address);
	return low ? &table->symbols.items[low - 1] : NULL;
}

static void add_elf_symbol(struct pp_symbol_table *table, const struct pp_elf *file,
			   const GElf_Sym *symbol, const char *name)
{
	const unsigned int type = GELF_ST_TYPE(symbol->st_info),
			   binding = GELF_ST_BIND(symbol->st_info);
	GElf_Shdr section;

	if (!name || !name[0] || name[0] == '$' || symbol->st_shndx == SHN_UNDEF ||
	    !gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section) ||
	    !(section.sh_flags & SHF_ALLOC))
		return;

	const bool code = section.sh_flags & SHF_EXECINSTR;
	const bool thumb = file->header.e_machine == EM_ARM && type == STT_FUNC;

	if (type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && code) ||
	    (type == STT_OBJECT && symbol->st_size))
		PP_VEC_PUSH(&table->symbols,
			    (struct pp_table_symbol){
				    .start = symbol->st_value & ~(uint64_t)thumb,
				    .size = symbol->st_size,
				    .limit = section.sh_addr + section.sh_size,
				    .name = name,
				    .rank = binding == STB_GLOBAL ? 2 : binding == STB_WEAK,
				    .data = !code,
			    });
}

void pp_symbol_table_add_elf(struct pp_symbol_table *table, const struct pp_elf *file)
{
	GElf_Shdr section;
	GElf_Sym symbol;

	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));) {
		if (!gelf_getshdr(scn, &section) ||
		    (section.sh_type != SHT_SYMTAB && section.sh_type != SHT_DYNSYM))
			continue;

		Elf_Data *data = elf_getdata(scn, NULL);

		for (int i = 0; gelf_getsym(data, i, &symbol); i++)
			add_elf_symbol(table, file, &symbol,
				       elf_strptr(file->elf, section.sh_link, symbol.st_name));
	}
}
