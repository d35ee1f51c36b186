#include "format/binary/frame.h"

#include "base/crc32c.h"

enum {
	CHECKED_HEAD_SIZE = 12
};

size_t pp_frame_begin(struct pp_buf *out)
{
	pp_buf_fill(out, 0, PP_FRAME_HEAD_SIZE);
	return out->size - PP_FRAME_HEAD_SIZE;
}

void pp_frame_end(struct pp_buf *out, size_t begin, enum pp_wire_frame_type type)
{
	const size_t size = out->size - begin - PP_FRAME_HEAD_SIZE;

	pp_buf_fill(out, 0, pp_align8(size) - size);

	uint8_t *head = out->data + begin;

	pp_store_le32(head, (uint32_t)size);
	pp_store_le16(head + 4, (uint16_t)type);
	pp_store_le16(head + 6, type > PP_FRAME_END ? PP_FRAME_REQUIRED : 0);
	pp_store_le32(head + 8,
		      pp_crc32c((struct pp_bytes){ head + PP_FRAME_HEAD_SIZE, pp_align8(size) }));
	pp_store_le32(head + 12, pp_crc32c((struct pp_bytes){ head, CHECKED_HEAD_SIZE }));
}

uint16_t pp_frame_type(const uint8_t *head)
{
	return pp_load_le16(head + 4);
}

bool pp_frame_parse_head(const uint8_t *bytes, struct pp_frame_head *head)
{
	head->size = pp_load_le32(bytes);
	head->type = pp_frame_type(bytes);
	head->flags = pp_load_le16(bytes + 6);
	head->checksum = pp_load_le32(bytes + 8);
	return pp_load_le32(bytes + 12) == pp_crc32c((struct pp_bytes){ bytes, CHECKED_HEAD_SIZE });
}
