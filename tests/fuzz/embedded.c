/* Rows of the table `files`: each is a byte of flags, a byte of size, and its piece. */
#include "fuzz.h"

#include "base/cursor.h"
#include "code/elf/embedded.h"

enum {
	OTHER_KEY = 1,
	SECOND_PIECE = 2,
	WRONG_SIZE = 4,
	HUGE_SIZE = 8,
	NOT_COMPRESSED = 16,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pp_cursor in = pp_cursor_over((struct pp_bytes){ data, size }, false);
	struct pp_embedded *embedded = pp_embedded_create();
	struct pp_batch batch;
	struct pp_error ignored;

	pp_batch_init(&batch, PP_TABLE_FILES);
	for (int rows = 0; rows < 8 && pp_cursor_left(&in); rows++) {
		const uint8_t flags = pp_cursor_u8(&in);
		const struct pp_bytes bytes = pp_cursor_bytes(&in, pp_cursor_u8(&in));
		const uint64_t offset = flags & SECOND_PIECE ? PP_PIECE_SIZE : 0;
		const uint64_t file_size = flags & HUGE_SIZE
						   ? UINT64_MAX >> (flags >> 5) * 8
						   : offset + bytes.size + (flags & WRONG_SIZE);

		pp_piece_append(&batch,
				&(struct pp_piece){ flags & OTHER_KEY ? "b" : "a", PP_PART_BINARY,
						    file_size, offset, bytes });
		if (flags & NOT_COMPRESSED)
			pp_batch_set_bytes(&batch, PP_COL_BYTES, bytes);
		pp_embedded_take(embedded, &batch);
		pp_batch_clear(&batch);
	}
	pp_elf_close(pp_embedded_open(embedded, "a", PP_PART_BINARY, "a", &ignored));
	pp_batch_deinit(&batch);
	pp_embedded_destroy(embedded);
	return 0;
}
