/* The binary stream. Checksums are mended first, so that mutations reach the parsers. */
#include "fuzz.h"

#include "base/crc32c.h"
#include "binary/frame.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pp_buf copy = { 0 };

	pp_buf_add(&copy, data, size);
	for (size_t at = PP_MAGIC_SIZE; at + PP_FRAME_HEAD_SIZE <= size;) {
		uint8_t *head = copy.data + at;
		const size_t padded = pp_align8(pp_load_le32(head));

		at += PP_FRAME_HEAD_SIZE + padded;
		if (at <= size) {
			pp_store_le32(head + 8, pp_crc32c((struct pp_bytes){
							head + PP_FRAME_HEAD_SIZE, padded }));
			pp_store_le32(head + 12, pp_crc32c((struct pp_bytes){ head, 12 }));
		}
	}
	fuzz_reader(pp_buf_view(&copy));
	pp_buf_free(&copy);
	return 0;
}
