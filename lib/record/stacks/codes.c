#include "record/stacks/codes.h"

#include "base/cursor.h"
#include "record/stacks/python.h"

#include <sys/mman.h>

enum {
	GENERATION_TOKENS = 1 << 18,
	GENERATION_MEMORY = 16 << 20,
	LINE_BITS = 20,
	FUNCTION_BITS = 26,
};

static void free_generation(struct pp_code_generation *generation)
{
	pp_map_free(&generation->tokens);
	pp_pool_free(&generation->descriptions);
}

void pp_codes_forget_ids(struct pp_codes *codes)
{
	pp_map_free(&codes->locations);
}

void pp_codes_free(struct pp_codes *codes)
{
	free_generation(&codes->young);
	free_generation(&codes->old);
	pp_codes_forget_ids(codes);
	pp_buf_free(&codes->scratch);
}

static void add_text(struct pp_buf *out, const uint8_t *characters, struct pp_walk_text text)
{
	pp_python_add_text(out, (struct pp_bytes){ characters, text.size }, text.width);
	if (text.size && text.is_cut)
		pp_buf_text(out, "...");
	pp_buf_byte(out, '\0');
}

void pp_codes_add(struct pp_codes *codes, const struct pp_walk_code *code)
{
	struct pp_buf *out = &codes->scratch;

	out->size = 0;
	pp_buf_varint(out, code->first_line);
	add_text(out, code->name, code->name_text);
	add_text(out, code->file, code->file_text);
	pp_buf_add(out, code + 1, code->lines_size);
	*pp_map_at(&codes->young.tokens, code->token, 0) =
		pp_pool_intern(&codes->young.descriptions, pp_buf_view(out));
}

bool pp_codes_age(struct pp_codes *codes)
{
	if (codes->young.tokens.entries.count < GENERATION_TOKENS &&
	    codes->young.descriptions.memory < GENERATION_MEMORY)
		return false;
	free_generation(&codes->old);
	codes->old = codes->young;
	codes->young = (struct pp_code_generation){ 0 };
	pp_codes_forget_ids(codes);
	return true;
}

static struct pp_bytes look_up(const struct pp_code_generation *generation, uint64_t token)
{
	return pp_pool_get(&generation->descriptions,
			   (uint32_t)pp_map_get(&generation->tokens, token, 0));
}

static pp_id define_mapping(struct pp_defs *defs)
{
	const pp_id name = pp_add_string(defs, PP_PYTHON_MODULE);
	const struct pp_module module = { .path = name, .name = name, .kind = PP_MODULE_CODE };

	return pp_add_mapping(
		defs, (struct pp_mapping){ .end = UINT64_C(1) << (FUNCTION_BITS + LINE_BITS),
					   .module = pp_add_module(defs, module),
					   .prot = PROT_READ | PROT_EXEC });
}

/* The address is made up, from the function and the line, so that it is the same in every run. */
static pp_id define(struct pp_defs *defs, struct pp_bytes description, int64_t offset)
{
	struct pp_cursor in = pp_cursor_over(description, false);
	const uint32_t first_line = (uint32_t)pp_cursor_varint(&in);
	const char *name = pp_cursor_c_string(&in), *file = pp_cursor_c_string(&in);
	const uint32_t line =
		pp_python_line(pp_cursor_bytes(&in, pp_cursor_left(&in)), first_line, offset);
	const uint64_t function = pp_hash_mix(
		pp_hash_mix(pp_hash_bytes(pp_bytes_of(name)), pp_hash_bytes(pp_bytes_of(file))),
		first_line);

	if (pp_python_is_hidden(name, file))
		return 0;

	const struct pp_symbol symbol = {
		.offset = function >> (64 - FUNCTION_BITS) << LINE_BITS,
		.name = pp_add_string(defs, *name ? name : PP_UNKNOWN),
	};
	const struct pp_frame frame = { pp_add_symbol(defs, symbol), pp_add_string(defs, file),
					line, .function_line = first_line };

	return pp_add_location(defs, (struct pp_location){
					     .address = symbol.offset + line % (1u << LINE_BITS),
					     .mapping = define_mapping(defs),
					     .cpumode = PP_CPUMODE_USER,
					     .frame = pp_add_frame(defs, frame),
				     });
}

pp_id pp_codes_locate(struct pp_codes *codes, struct pp_defs *defs, struct pp_walk_frame frame)
{
	const uint64_t known = pp_map_get(&codes->locations, frame.code, frame.place);

	if (known)
		return (pp_id)(known - 1);

	const struct pp_bytes young = look_up(&codes->young, frame.code);
	const struct pp_bytes description = young.size ? young : look_up(&codes->old, frame.code);
	const pp_id location = define(defs, description, (int64_t)frame.place);

	if (description.size) /* else the ring was full, and it will be sent again */
		*pp_map_at(&codes->locations, frame.code, frame.place) = 1 + (uint64_t)location;
	return location;
}
