/*
 * The checked way to parse bytes from outside. Reading past the end gives zeros and sets
 * `overrun`, which stays set: parse a whole record, then test it once.
 */
#pragma once

#include "base/bytes.h"

struct pp_cursor {
	const uint8_t *at, *end;
	bool big_endian;
	bool overrun;
};

static inline struct pp_cursor pp_cursor_over(struct pp_bytes bytes, bool big_endian)
{
	const uint8_t *start = bytes.data ? bytes.data : (const uint8_t *)"";

	return (struct pp_cursor){ start, start + bytes.size, big_endian, false };
}

static inline size_t pp_cursor_left(const struct pp_cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

static inline void pp_cursor_fail(struct pp_cursor *cursor)
{
	cursor->overrun = true;
	cursor->at = cursor->end;
}

/* The next `size` bytes, or none. */
static inline struct pp_bytes pp_cursor_bytes(struct pp_cursor *cursor, uint64_t size)
{
	if (PP_UNLIKELY(size > pp_cursor_left(cursor))) {
		pp_cursor_fail(cursor);
		size = 0;
	}
	cursor->at += size;
	return (struct pp_bytes){ cursor->at - size, (size_t)size };
}

static inline struct pp_bytes pp_cursor_array(struct pp_cursor *cursor, uint64_t count, size_t size)
{
	uint64_t total;

	return pp_cursor_bytes(cursor,
			       __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total);
}

/* A cursor over the next `size` bytes. */
static inline struct pp_cursor pp_cursor_sub(struct pp_cursor *cursor, uint64_t size)
{
	return pp_cursor_over(pp_cursor_bytes(cursor, size), cursor->big_endian);
}

/* One that has failed if the offset is beyond the end. */
static inline struct pp_cursor pp_cursor_at(struct pp_bytes bytes, uint64_t offset, bool big_endian)
{
	struct pp_cursor cursor = pp_cursor_over(bytes, big_endian);

	pp_cursor_bytes(&cursor, offset);
	return cursor;
}

static inline uint8_t pp_cursor_u8(struct pp_cursor *cursor)
{
	const struct pp_bytes bytes = pp_cursor_bytes(cursor, 1);

	return bytes.size ? bytes.data[0] : 0;
}

static inline uint16_t pp_cursor_u16(struct pp_cursor *cursor)
{
	const struct pp_bytes bytes = pp_cursor_bytes(cursor, 2);
	const uint16_t value = bytes.size ? pp_load_le16(bytes.data) : 0;

	return cursor->big_endian ? __builtin_bswap16(value) : value;
}

static inline uint32_t pp_cursor_u32(struct pp_cursor *cursor)
{
	const struct pp_bytes bytes = pp_cursor_bytes(cursor, 4);
	const uint32_t value = bytes.size ? pp_load_le32(bytes.data) : 0;

	return cursor->big_endian ? __builtin_bswap32(value) : value;
}

static inline uint64_t pp_cursor_u64(struct pp_cursor *cursor)
{
	const struct pp_bytes bytes = pp_cursor_bytes(cursor, 8);
	const uint64_t value = bytes.size ? pp_load_le64(bytes.data) : 0;

	return cursor->big_endian ? __builtin_bswap64(value) : value;
}

static inline uint64_t pp_cursor_varint(struct pp_cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		const uint8_t byte = *cursor->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	pp_cursor_fail(cursor);
	return 0;
}

/* Signed LEB128, as a two's complement number. */
static inline uint64_t pp_cursor_signed_varint(struct pp_cursor *cursor)
{
	const uint8_t *start = cursor->at;
	const uint64_t value = pp_cursor_varint(cursor);

	return pp_sign_extend(value, (unsigned int)PP_MIN(7 * (cursor->at - start), 64));
}

/* A varint length, then that many bytes. */
static inline struct pp_bytes pp_cursor_counted(struct pp_cursor *cursor)
{
	return pp_cursor_bytes(cursor, pp_cursor_varint(cursor));
}

/* The text in a NUL-padded field of `size` bytes. It need not end with a NUL. */
static inline struct pp_bytes pp_cursor_padded_text(struct pp_cursor *cursor, uint64_t size)
{
	struct pp_bytes text = pp_cursor_bytes(cursor, size);

	text.size = strnlen((const char *)text.data, text.size);
	return text;
}

/* Text up to a NUL, which is consumed. Never NULL. */
static inline const char *pp_cursor_c_string(struct pp_cursor *cursor)
{
	const char *text = (const char *)cursor->at;

	return pp_cursor_bytes(cursor, strnlen(text, pp_cursor_left(cursor)) + 1).size ? text : "";
}
