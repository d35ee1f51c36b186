/* The same bytes as .eh_frame, as a cached table, and as what Python says of a code object. */
#include "fuzz.h"

#include "base/crc32c.h"
#include "code/unwind/cache.h"
#include "record/stacks/python.h"

enum {
	HEAD_SIZE = 24,
	DIGEST = 1,
};

/* What is compiled must be what the cache takes. */
static void compile(struct pp_bytes bytes, uint16_t machine)
{
	const struct pp_frame_section section = { { machine, 8 }, bytes, 1 << 20 };
	struct pp_unwind_table table = { 0 }, read = { 0 };
	struct pp_elf file = { 0 };
	struct pp_buf encoded = { 0 };

	PP_VEC_PUSH(&file.segments,
		    (struct pp_segment){ .file_size = UINT64_MAX, .memory_size = UINT64_MAX });
	pp_unwind_table_compile(&table, &file, &section);
	pp_unwind_cache_encode(&encoded, DIGEST, &table);
	if (pp_unwind_cache_decode(pp_buf_view(&encoded), DIGEST, &read) != PP_CACHE_SOUND ||
	    read.rows.count != table.rows.count)
		abort();
	pp_buf_free(&encoded);
	PP_VEC_FREE(&read.rows);
	PP_VEC_FREE(&table.rows);
	PP_VEC_FREE(&file.segments);
}

/* As they are, and then under a head that fits. */
static void decode(struct pp_bytes bytes)
{
	struct pp_unwind_table table = { 0 };
	struct pp_buf sealed = { 0 };

	pp_unwind_cache_encode(&sealed, DIGEST, &table);
	pp_store_le64(sealed.data + HEAD_SIZE - 8, pp_crc32c(bytes));
	pp_buf_bytes(&sealed, bytes);
	pp_unwind_cache_decode(bytes, DIGEST, &table);
	pp_unwind_cache_decode(pp_buf_view(&sealed), DIGEST, &table);
	PP_VEC_FREE(&table.rows);
	pp_buf_free(&sealed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct pp_bytes bytes = { data, size };
	struct pp_buf text = { 0 };

	compile(bytes, EM_X86_64);
	compile(bytes, EM_AARCH64);
	decode(bytes);
	pp_python_line(bytes, 1, (int64_t)size);
	pp_python_add_text(&text, bytes, size % 8);
	pp_buf_free(&text);
	return 0;
}
