/* The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's runtime. */
#include "code/go/pclntab.h"

#include "base/cursor.h"

#define MAGIC_1_18 0xfffffff0u
#define MAGIC_1_20 0xfffffff1u
#define ABSENT UINT32_MAX

enum {
	/* Words of moduledata. */
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
	MODULE_FUNCTION_DATA_1_18 = 38,
	MODULE_FUNCTION_DATA_1_20 = 40,

	PCDATA_INLINE_INDEX = 2,
	FUNCDATA_INLINE_TREE = 3,
	INLINED_CALL_SIZE_1_18 = 20,
	INLINED_CALL_SIZE_1_20 = 16,
	INLINE_DEPTH_MAX = 256,
	TREES_CHECKED = 64,
	PLACES_TRIED = 16, /* for moduledata */
};

struct module_data {
	const struct pp_elf *file;
	uint64_t address;
};

/* The members named for programs are offsets of those that give a value for each address. */
struct function {
	uint32_t entry, name, unit, start_line;
	uint32_t file_program, line_program, inline_program;
	uint32_t inline_tree;
};

struct inlined_call {
	uint32_t name, start_line;
	uint32_t call; /* an offset in the function that has the caller's file and line */
};

static struct pp_cursor cursor_at(const struct pp_go_table *table, struct pp_bytes bytes,
				  uint64_t offset)
{
	return pp_cursor_at(bytes, offset, table->big_endian);
}

static uint32_t u32_at(const struct pp_go_table *table, struct pp_bytes bytes, uint64_t index)
{
	struct pp_cursor in = cursor_at(table, bytes, 4 * index);
	const uint32_t value = pp_cursor_u32(&in);

	return in.overrun ? ABSENT : value;
}

static const char *string_at(const struct pp_go_table *table, struct pp_bytes bytes,
			     uint32_t offset)
{
	struct pp_cursor in = cursor_at(table, bytes, offset);
	const char *text = pp_cursor_c_string(&in);

	return *text ? text : NULL;
}

static uint64_t take_word(struct pp_cursor *in, size_t size)
{
	return size == 8 ? pp_cursor_u64(in) : pp_cursor_u32(in);
}

bool pp_go_table_parse(struct pp_go_table *table, struct pp_bytes bytes, bool big_endian)
{
	struct pp_cursor in = pp_cursor_over(bytes, big_endian);
	const uint32_t magic = pp_cursor_u32(&in);
	const uint16_t padding = pp_cursor_u16(&in);
	const uint8_t quantum = pp_cursor_u8(&in), word_size = pp_cursor_u8(&in);
	const uint64_t count = take_word(&in, word_size);

	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || padding || !quantum ||
	    (word_size != 4 && word_size != 8))
		return false;
	take_word(&in, word_size); /* the number of files */
	*table = (struct pp_go_table){ .text = take_word(&in, word_size),
				       .count = (uint32_t)count,
				       .quantum = quantum,
				       .big_endian = big_endian,
				       .has_start_lines = magic == MAGIC_1_20 };

	struct pp_bytes *const parts[] = { &table->names, &table->units, &table->files,
					   &table->programs, &table->functions };

	for (size_t i = 0; i < PP_COUNT(parts); i++) {
		struct pp_cursor part = cursor_at(table, bytes, take_word(&in, word_size));

		*parts[i] = pp_cursor_bytes(&part, pp_cursor_left(&part));
	}
	return !in.overrun && count && count < table->functions.size / 8;
}

/* An external linker merges the table into another section. Gives its address, or 0. */
static uint64_t find_table(struct pp_go_table *table, const struct pp_elf *file)
{
	static const char *const sections[] = { ".gopclntab", ".data.rel.ro.gopclntab",
						".data.rel.ro" };

	for (size_t i = 0; i < PP_COUNT(sections); i++) {
		GElf_Shdr header;
		const struct pp_bytes bytes =
			pp_elf_section_bytes(pp_elf_section(file->elf, sections[i], &header));

		for (size_t at = 0; at < bytes.size; at += pp_elf_word_size(file))
			if (pp_go_table_parse(table,
					      (struct pp_bytes){ bytes.data + at, bytes.size - at },
					      pp_elf_is_big_endian(file)))
				return header.sh_addr + at;
	}
	return 0;
}

static Elf_Data *find_relocations(const struct pp_elf *file)
{
	Elf_Scn *section = pp_elf_section(file->elf, ".rela.dyn", NULL);

	return elf_getdata(section ? section : pp_elf_section(file->elf, ".rela", NULL), NULL);
}

/* In a position-independent file, a linker may leave a pointer zero, for the loader to fill in. */
static uint64_t member_of(const struct module_data *module, size_t index)
{
	const struct pp_elf *file = module->file;
	const uint64_t address = module->address + index * pp_elf_word_size(file);
	struct pp_cursor in =
		pp_cursor_over(pp_elf_bytes_at(file, address), pp_elf_is_big_endian(file));
	const uint64_t word = take_word(&in, pp_elf_word_size(file));
	Elf_Data *relocations = word ? NULL : find_relocations(file);
	GElf_Rela relocation;

	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
		if (relocation.r_offset == address && !GELF_R_SYM(relocation.r_info))
			return (uint64_t)relocation.r_addend;
	return word;
}

static bool is_module_data(struct module_data *module, const struct pp_go_table *table,
			   uint64_t address)
{
	module->address = address;
	return pp_elf_bytes_at(module->file, member_of(module, MODULE_NAMES)).data ==
	       table->names.data;
}

/* It has no symbol, but begins with the addresses of the table and of its names. */
static bool find_module_data(struct module_data *module, const struct pp_go_table *table,
			     uint64_t table_address)
{
	static const char *const sections[] = { ".go.module", ".noptrdata", ".data" };
	const struct pp_elf *file = module->file;
	const size_t size = pp_elf_word_size(file);
	Elf_Data *relocations = find_relocations(file);
	GElf_Rela relocation;
	GElf_Shdr header;

	for (int i = 0, tried = 0;
	     tried < PLACES_TRIED && gelf_getrela(relocations, i, &relocation); i++)
		if ((uint64_t)relocation.r_addend == table_address && ++tried &&
		    is_module_data(module, table, relocation.r_offset))
			return true;
	for (size_t i = 0, tried = 0; i < PP_COUNT(sections); i++) {
		const struct pp_bytes bytes =
			pp_elf_section_bytes(pp_elf_section(file->elf, sections[i], &header));
		struct pp_cursor in = pp_cursor_over(bytes, table->big_endian);

		for (size_t at = 0; tried < PLACES_TRIED && at + size <= bytes.size; at += size)
			if (take_word(&in, size) == table_address && ++tried &&
			    is_module_data(module, table, header.sh_addr + at))
				return true;
	}
	return false;
}

/* The index of functions has pairs of an entry and a place, and then the end of the last. */
static uint32_t entry_of(const struct pp_go_table *table, uint64_t index)
{
	return u32_at(table, table->functions, 2 * index);
}

static struct function function_at(const struct pp_go_table *table, uint64_t index)
{
	struct pp_cursor in =
		cursor_at(table, table->functions, u32_at(table, table->functions, 2 * index + 1));
	struct function function = { .entry = pp_cursor_u32(&in) };

	function.name = pp_cursor_u32(&in);
	pp_cursor_bytes(&in, 12); /* args, deferreturn and pcsp */
	function.file_program = pp_cursor_u32(&in);
	function.line_program = pp_cursor_u32(&in);

	const uint32_t program_count = pp_cursor_u32(&in);

	function.unit = pp_cursor_u32(&in);
	function.start_line = table->has_start_lines ? pp_cursor_u32(&in) : 0;
	pp_cursor_bytes(&in, 3); /* funcID, flag and padding */

	const uint8_t data_count = pp_cursor_u8(&in);
	const struct pp_bytes programs = pp_cursor_array(&in, program_count, 4);

	function.inline_program = u32_at(table, programs, PCDATA_INLINE_INDEX);
	function.inline_tree =
		u32_at(table, pp_cursor_array(&in, data_count, 4), FUNCDATA_INLINE_TREE);
	function.name = in.overrun ? ABSENT : function.name;
	return function;
}

void pp_symbol_table_add_go(struct pp_symbol_table *symbols, const struct pp_go_table *table)
{
	for (uint64_t i = 0; i < table->count; i++) {
		const uint32_t start = entry_of(table, i), end = entry_of(table, i + 1);
		const char *name = string_at(table, table->names, function_at(table, i).name);

		if (name && start < end)
			PP_VEC_PUSH(&symbols->symbols,
				    (struct pp_table_symbol){ table->text + start, end - start,
							      .name = name, .rank = PP_RANK_WEAK });
	}
}

/* A program is pairs of a change in the value and the length of code that has it. */
static uint32_t value_at(const struct pp_go_table *table, uint32_t program, uint64_t offset)
{
	struct pp_cursor in = cursor_at(table, table->programs, program ? program : ABSENT);
	uint32_t value = ABSENT;

	for (uint64_t end = 0; end <= offset;) {
		const uint32_t change = (uint32_t)pp_cursor_varint(&in);

		if (in.overrun || (!change && end))
			return ABSENT;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		end += pp_cursor_varint(&in) * table->quantum;
	}
	return value;
}

static bool read_inlined(const struct pp_go_table *table, const struct function *function,
			 uint64_t index, struct inlined_call *call)
{
	const uint64_t size =
		table->has_start_lines ? INLINED_CALL_SIZE_1_20 : INLINED_CALL_SIZE_1_18;
	struct pp_cursor in =
		cursor_at(table, table->function_data, function->inline_tree + index * size);

	pp_cursor_bytes(&in, table->has_start_lines ? 4 : 12);
	call->name = pp_cursor_u32(&in);
	call->call = pp_cursor_u32(&in);
	call->start_line = table->has_start_lines ? pp_cursor_u32(&in) : 0;
	return !in.overrun;
}

/* False if the code at the offset is the function's own. */
static bool find_inlined(const struct pp_go_table *table, const struct function *function,
			 uint64_t offset, struct inlined_call *call)
{
	const uint32_t index = value_at(table, function->inline_program, offset);

	return index != ABSENT && function->inline_tree != ABSENT &&
	       read_inlined(table, function, index, call);
}

static void add_frame(const struct pp_go_table *table, const struct function *function,
		      uint64_t offset, struct inlined_call callee, struct pp_source_chain *chain)
{
	const uint32_t number = value_at(table, function->file_program, offset),
		       line = value_at(table, function->line_program, offset);
	const char *file =
		number == ABSENT
			? NULL
			: string_at(table, table->files,
				    u32_at(table, table->units, (uint64_t)function->unit + number));

	PP_VEC_PUSH(&chain->frames,
		    (struct pp_source_frame){ { string_at(table, table->names, callee.name), file,
						callee.start_line },
					      file,
					      line == ABSENT ? 0 : line });
}

void pp_go_find(const struct pp_go_table *table, uint64_t vaddr, struct pp_source_chain *chain)
{
	uint64_t low = 0, high = table->count, offset = vaddr - table->text;

	chain->frames.count = 0;
	chain->missing = table->function_data.size ? PP_MISSING_NOTHING : PP_MISSING_GO_DATA;
	if (offset < entry_of(table, 0) || offset >= entry_of(table, high))
		return;
	while (high - low > 1) {
		const uint64_t middle = low + (high - low) / 2;

		*(entry_of(table, middle) <= offset ? &low : &high) = middle;
	}

	const struct function function = function_at(table, low);
	struct inlined_call call;

	for (offset -= function.entry; chain->frames.count < INLINE_DEPTH_MAX &&
				       find_inlined(table, &function, offset, &call);
	     offset = call.call)
		add_frame(table, &function, offset, call, chain);
	add_frame(table, &function, offset,
		  (struct inlined_call){ function.name, function.start_line }, chain);
}

/* moduledata has no version of its own, so a layout that has changed shows only in what it gives:
 * each first inlined call must have a name, and lie within its function. */
static bool has_true_inline_trees(const struct pp_go_table *table)
{
	for (uint64_t i = 0, checked = 0; i < table->count && checked < TREES_CHECKED; i++) {
		const struct function function = function_at(table, i);
		struct inlined_call call;

		if (function.inline_tree == ABSENT)
			continue;
		if (!read_inlined(table, &function, 0, &call) || call.name >= table->names.size ||
		    (call.name && table->names.data[call.name - 1]) ||
		    call.call >= entry_of(table, i + 1) - function.entry)
			return false;
		checked++;
	}
	return true;
}

bool pp_go_table_open(struct pp_go_table *table, const struct pp_elf *file)
{
	const bool is_go = pp_elf_section(file->elf, ".go.buildinfo", NULL) ||
			   pp_elf_section(file->elf, ".gopclntab", NULL);
	const uint64_t address = is_go ? find_table(table, file) : 0;
	struct module_data module = { file };

	if (!address)
		return false;
	if (find_module_data(&module, table, address)) {
		const size_t index = table->has_start_lines ? MODULE_FUNCTION_DATA_1_20
							    : MODULE_FUNCTION_DATA_1_18;

		table->text = member_of(&module, MODULE_TEXT);
		table->function_data = pp_elf_bytes_at(file, member_of(&module, index));
	}
	if (!has_true_inline_trees(table))
		table->function_data = (struct pp_bytes){ 0 };
	return table->text != 0;
}
