#include "trace/functions.h"

#include "base/cursor.h"
#include "code/symbolize/file_symbols.h"

struct file_functions {
	const struct pp_elf *elf;
	struct pp_file_symbols symbols;
	struct pp_bytes starts; /* the table of .eh_frame_hdr */
	uint64_t base;          /* to which its entries are relative */
};

/* Addresses of a mapping that all lie in one function. */
struct extent {
	pp_id mapping;
	uint64_t start, end;
	struct pp_function function; /* as it is at `start` */
};

struct pp_functions {
	struct pp_image *image;
	const struct pp_defs *defs;
	struct pp_finder *finder;
	struct pp_map file_places; /* a file -> 1 + index in `files` */
	PP_VEC(struct file_functions) files;
	struct pp_map ids;                  /* a file's place, a start -> id */
	struct pp_map wanted;               /* the same keys */
	PP_VEC(struct pp_function) answers; /* by location */
	struct pp_map stack_loads;          /* site -> 1 + enum pp_x86_stack_load */
	struct extent last;                 /* that was found, for this address: */
	uint64_t last_address;
};

enum {
	ENTRY_SIZE = 8,
	FDE_START_AT = 8,
	FDE_RANGE_AT = 12,
	SCAN_SIZE_MAX = 8192, /* routines that switch stacks are short */
};

struct pp_functions *pp_functions_create(struct pp_image *image, const struct pp_defs *defs,
					 struct pp_finder *finder)
{
	struct pp_functions *functions = pp_alloc(1, sizeof(*functions));

	functions->image = image;
	functions->defs = defs;
	functions->finder = finder;
	return functions;
}

void pp_functions_forget(struct pp_functions *functions)
{
	PP_VEC_FREE(&functions->answers);
	pp_map_free(&functions->stack_loads);
	functions->last = (struct extent){ 0 };
}

void pp_functions_destroy(struct pp_functions *functions)
{
	for (size_t i = 0; i < functions->files.count; i++)
		pp_file_symbols_free(&functions->files.items[i].symbols);
	PP_VEC_FREE(&functions->files);
	pp_map_free(&functions->file_places);
	pp_map_free(&functions->ids);
	pp_map_free(&functions->wanted);
	pp_functions_forget(functions);
	free(functions);
}

static void find_starts(struct file_functions *found, const struct pp_elf *file)
{
	/* Version 1, and the only encodings that linkers use. */
	static const uint8_t usual[] = { 1, 0x1b, 0x03, 0x3b };
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		struct pp_cursor in = pp_cursor_over(file->bytes, false);

		pp_cursor_bytes(&in, segment.p_offset);
		if (segment.p_type != PT_GNU_EH_FRAME ||
		    !pp_bytes_equal(pp_cursor_bytes(&in, sizeof(usual)),
				    (struct pp_bytes){ usual, sizeof(usual) }))
			continue;
		pp_cursor_u32(&in);
		found->starts = pp_cursor_array(&in, pp_cursor_u32(&in), ENTRY_SIZE);
		found->base = segment.p_vaddr;
	}
}

static uint64_t start_at(const struct file_functions *file, size_t index)
{
	return file->base +
	       pp_sign_extend(pp_load_le32(file->starts.data + index * ENTRY_SIZE), 32);
}

/* From the FDE, if that is encoded as usual; else up to the next start. */
static uint64_t end_at(const struct file_functions *file, size_t index)
{
	const uint64_t fde =
		file->base +
		pp_sign_extend(pp_load_le32(file->starts.data + index * ENTRY_SIZE + 4), 32);
	const struct pp_bytes bytes = pp_elf_bytes_at(file->elf, fde);
	const uint64_t start = start_at(file, index);

	if (bytes.size >= FDE_RANGE_AT + 4 &&
	    fde + FDE_START_AT + pp_sign_extend(pp_load_le32(bytes.data + FDE_START_AT), 32) ==
		    start &&
	    pp_load_le32(bytes.data + FDE_RANGE_AT) - 1 < INT32_MAX)
		return start + pp_load_le32(bytes.data + FDE_RANGE_AT);
	return index + 1 < file->starts.size / ENTRY_SIZE ? start_at(file, index + 1)
							  : start + INT32_MAX;
}

/* How many starts are at or below the address. */
static size_t start_rank(const struct file_functions *file, uint64_t address)
{
	size_t low = 0, high = file->starts.size / ENTRY_SIZE;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (start_at(file, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static size_t place_of(struct pp_functions *functions, const struct pp_elf *file, pp_id mapping)
{
	uint64_t *place = pp_map_at(&functions->file_places, (uintptr_t)file, 0);

	if (*place)
		return *place;

	const struct pp_elf *debug = pp_image_debug_file(functions->image, mapping);
	struct file_functions found = { file };

	*place = functions->files.count + 1;
	pp_file_symbols_read(&found.symbols, file, debug);
	for (size_t i = 0; functions->finder && i < found.symbols.table.symbols.count; i++) {
		const struct pp_table_symbol *symbol = &found.symbols.table.symbols.items[i];

		if (pp_finder_offer(functions->finder, symbol))
			pp_map_at(&functions->wanted, *place, symbol->start);
	}
	pp_file_symbols_finish(&found.symbols, file);
	find_starts(&found, file);
	PP_VEC_PUSH(&functions->files, found);
	return *place;
}

static struct extent find_extent(struct pp_functions *functions, pp_id mapping, uint64_t address)
{
	const struct extent unknown = { mapping, UINT64_MAX, UINT64_MAX };
	uint64_t vaddr;
	const struct pp_elf *elf = pp_image_file(functions->image, mapping, address, &vaddr);

	if (!elf)
		return unknown;

	const size_t place = place_of(functions, elf, mapping);
	const struct file_functions *file = &functions->files.items[place - 1];
	const struct pp_table_symbol *symbol = pp_symbol_table_find(&file->symbols.table, vaddr);
	const size_t rank = symbol ? 0 : start_rank(file, vaddr);

	if (!symbol && (!rank || vaddr >= end_at(file, rank - 1)))
		return unknown;

	const uint64_t start = symbol ? symbol->start : start_at(file, rank - 1),
		       shift = address - vaddr;
	uint64_t *id = pp_map_at(&functions->ids, place, start);
	struct extent extent = { mapping, start + shift,
				 (symbol ? start + symbol->size : end_at(file, rank - 1)) + shift };

	if (!*id)
		*id = functions->ids.entries.count;
	extent.function.id = *id & PP_FUNCTION_ID_MASK;
	extent.function.is_stub = symbol && strstr(symbol->name, "@plt");
	extent.function.is_cold = symbol && strstr(symbol->name, ".cold");
	extent.function.is_entry = !extent.function.is_stub && !extent.function.is_cold;
	extent.function.is_start = start == elf->header.e_entry;
	extent.function.is_wanted = pp_map_find(&functions->wanted, place, start) != NULL;
	return extent;
}

/* A block is asked about several times in a row. */
static struct extent extent_of(struct pp_functions *functions, struct pp_location location)
{
	const uint64_t address = location.address - (location.role == PP_ROLE_RETURN);

	if (location.mapping != functions->last.mapping || address != functions->last_address)
		functions->last = find_extent(functions, location.mapping, address);
	functions->last_address = address;
	return functions->last;
}

struct pp_function pp_function_at(struct pp_functions *functions, pp_id id)
{
	if (id >= functions->answers.count)
		PP_VEC_EXTEND(&functions->answers, (size_t)id + 1);

	struct pp_function *answer = &functions->answers.items[id];

	if (!answer->looked_up) {
		const struct pp_location location = pp_location(functions->defs, id);
		const struct extent extent = extent_of(functions, location);

		*answer = extent.function;
		answer->is_entry &= location.address == extent.start;
		answer->looked_up = true;
	}
	return *answer;
}

uint64_t pp_function_rest(struct pp_functions *functions, pp_id id)
{
	const struct pp_location location = pp_location(functions->defs, id);
	const uint64_t end = extent_of(functions, location).end;

	return end > location.address ? end - location.address : UINT64_MAX;
}

static enum pp_x86_stack_load scan(struct pp_functions *functions, struct pp_location site)
{
	const uint64_t start = extent_of(functions, site).start;
	enum pp_x86_stack_load load = PP_X86_NO_LOAD;
	uint8_t code[SCAN_SIZE_MAX];

	if (start > site.address || site.address - start > sizeof(code))
		return load;

	const size_t size =
		pp_image_read(functions->image, site.mapping, start, code, site.address - start);

	for (size_t at = 0; at < size;) {
		const struct pp_bytes rest = { code + at, size - at };
		const struct pp_x86_insn insn = pp_x86_decode(rest, 0, 64);

		if (!insn.size)
			return PP_X86_NO_LOAD;
		at += insn.size;
		if (insn.kind >= PP_INSN_JUMP && at < size)
			load = PP_X86_NO_LOAD;
		else
			load = PP_MAX(load, pp_x86_stack_load(rest));
	}
	return load;
}

enum pp_x86_stack_load pp_function_stack_load(struct pp_functions *functions, pp_id site)
{
	uint64_t *known = pp_map_at(&functions->stack_loads, site, 0);

	if (!*known)
		*known = 1 + scan(functions, pp_location(functions->defs, site));
	return (enum pp_x86_stack_load)(*known - 1);
}
