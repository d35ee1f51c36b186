#include "trace/functions.h"

#include "base/cursor.h"
#include "code/symbols/table.h"

struct file_functions {
	struct pp_symbol_table symbols;
	struct pp_bytes starts; /* the table of .eh_frame_hdr */
	uint64_t base;          /* to which its entries are relative */
};

struct pp_functions {
	struct pp_image *image;
	const struct pp_defs *defs;
	struct pp_map file_places; /* a file -> 1 + index in `files` */
	PP_VEC(struct file_functions) files;
	struct pp_map ids;        /* a file's place, and a start or the hash of a name -> id */
	PP_VEC(uint32_t) answers; /* by location: id << 2 | is_entry << 1 | 1 */
};

enum {
	ENTRY_SIZE = 8
};

struct pp_functions *pp_functions_create(struct pp_image *image, const struct pp_defs *defs)
{
	struct pp_functions *functions = pp_alloc(1, sizeof(*functions));

	functions->image = image;
	functions->defs = defs;
	return functions;
}

void pp_functions_forget(struct pp_functions *functions)
{
	PP_VEC_FREE(&functions->answers);
}

void pp_functions_destroy(struct pp_functions *functions)
{
	for (size_t i = 0; i < functions->files.count; i++)
		pp_symbol_table_free(&functions->files.items[i].symbols);
	PP_VEC_FREE(&functions->files);
	pp_map_free(&functions->file_places);
	pp_map_free(&functions->ids);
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

/* The last start at or below the address, or 0. */
static uint64_t start_before(const struct file_functions *file, uint64_t address)
{
	size_t low = 0, high = file->starts.size / ENTRY_SIZE;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (start_at(file, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? start_at(file, low - 1) : 0;
}

static size_t place_of(struct pp_functions *functions, const struct pp_elf *file)
{
	uint64_t *place = pp_map_at(&functions->file_places, (uintptr_t)file, 0);

	if (!*place) {
		struct file_functions found = { 0 };

		pp_symbol_table_add_elf(&found.symbols, file);
		pp_symbol_table_finish(&found.symbols);
		find_starts(&found, file);
		PP_VEC_PUSH(&functions->files, found);
		*place = functions->files.count;
	}
	return *place;
}

static struct pp_function look_up(struct pp_functions *functions, struct pp_location location)
{
	uint64_t address;
	const struct pp_elf *elf =
		pp_image_file(functions->image, location.mapping,
			      location.address - (location.role == PP_ROLE_RETURN), &address);

	if (!elf)
		return (struct pp_function){ 0 };

	const size_t place = place_of(functions, elf);
	const struct file_functions *file = &functions->files.items[place - 1];
	const struct pp_table_symbol *symbol = pp_symbol_table_find(&file->symbols, address);
	const uint64_t start = symbol ? symbol->start : start_before(file, address);
	const char *cold = symbol ? strstr(symbol->name, ".cold") : NULL;
	uint64_t key = start;

	if (!start)
		return (struct pp_function){ 0 };
	if (symbol)
		key = pp_hash_bytes((struct pp_bytes){ (const uint8_t *)symbol->name,
						       cold ? (size_t)(cold - symbol->name)
							    : strlen(symbol->name) });

	uint64_t *id = pp_map_at(&functions->ids, place, key);

	if (!*id)
		*id = functions->ids.entries.count;
	return (struct pp_function){ (uint32_t)*id, address == start && !cold };
}

struct pp_function pp_function_at(struct pp_functions *functions, pp_id location)
{
	if (location >= functions->answers.count)
		PP_VEC_EXTEND(&functions->answers, (size_t)location + 1);

	uint32_t *answer = &functions->answers.items[location];

	if (!*answer) {
		const struct pp_function found =
			look_up(functions, pp_location(functions->defs, location));

		*answer = found.id << 2 | (uint32_t)found.is_entry << 1 | 1;
	}
	return (struct pp_function){ *answer >> 2, *answer & 2 };
}
