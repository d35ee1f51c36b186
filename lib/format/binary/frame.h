/* The framing of the binary encoding. formats/stream.md is the specification. */
#pragma once

#include "base/buf.h"

#define PP_MAGIC "\x89PPIPE\r\n"

enum {
	PP_FORMAT_VERSION = 1,
	PP_MAGIC_SIZE = 8,
	PP_FRAME_HEAD_SIZE = 16,
	PP_FRAME_MAX = 64 << 20,
	PP_FRAME_REQUIRED = 1, /* flag: a reader that does not know the type must stop */
};

enum pp_wire_frame_type {
	PP_FRAME_HEADER = 1,
	PP_FRAME_DEFS = 2,
	PP_FRAME_ROWS = 3,
	PP_FRAME_NOTE = 4,
	PP_FRAME_WATERMARK = 5,
	PP_FRAME_RESET = 6,
	PP_FRAME_END = 7,
	PP_FRAME_MORE_STACKS = 8, /* from here on, every type is required */
};

struct pp_frame_head {
	uint32_t size; /* of the payload, without its padding */
	uint16_t type, flags;
	uint32_t checksum; /* of the payload, with its padding */
};

/* Starts a frame at the end of `out`. Append the payload, and give the result to pp_frame_end(). */
size_t pp_frame_begin(struct pp_buf *out);
void pp_frame_end(struct pp_buf *out, size_t begin, enum pp_wire_frame_type type);

uint16_t pp_frame_type(const uint8_t *head);

/* Parses PP_FRAME_HEAD_SIZE bytes. False if their own checksum fails. */
PP_CHECKED bool pp_frame_parse_head(const uint8_t *bytes, struct pp_frame_head *head);
