/* A growable byte buffer. All zero is empty. */
#pragma once

#include "base/alloc.h"
#include "base/bytes.h"

struct pp_buf {
	uint8_t *data;
	size_t size, capacity;
};

void pp_buf_free(struct pp_buf *buf);
void pp_buf_printf(struct pp_buf *buf, const char *format, ...) PP_PRINTF(2, 3);
void pp_buf_fill(struct pp_buf *buf, char byte, size_t count);
void pp_buf_decimal(struct pp_buf *buf, uint64_t value);
void pp_buf_signed(struct pp_buf *buf, int64_t value);
void pp_buf_hex(struct pp_buf *buf, uint64_t value);              /* bare and lowercase */
void pp_buf_hex_bytes(struct pp_buf *buf, struct pp_bytes bytes); /* two digits a byte */
void pp_buf_seconds(struct pp_buf *buf, uint64_t nanoseconds);    /* 12.000000345 */

/* Removes the first `size` bytes. */
void pp_buf_drop(struct pp_buf *buf, size_t size);

/* Room for `size` more bytes. The caller writes there and then adds to buf->size. */
static inline uint8_t *pp_buf_room(struct pp_buf *buf, size_t size)
{
	buf->data = pp_reserve(buf->data, &buf->capacity, buf->size + size, 1);
	return buf->data + buf->size;
}

static inline void pp_buf_add(struct pp_buf *buf, const void *data, size_t size)
{
	if (size)
		memcpy(pp_buf_room(buf, size), data, size);
	buf->size += size;
}

static inline void pp_buf_bytes(struct pp_buf *buf, struct pp_bytes bytes)
{
	pp_buf_add(buf, bytes.data, bytes.size);
}

static inline void pp_buf_byte(struct pp_buf *buf, uint8_t byte)
{
	*pp_buf_room(buf, 1) = byte;
	buf->size++;
}

static inline void pp_buf_text(struct pp_buf *buf, const char *text)
{
	pp_buf_add(buf, text, strlen(text));
}

static inline void pp_buf_varint(struct pp_buf *buf, uint64_t value)
{
	const uint8_t *end = pp_store_varint(pp_buf_room(buf, PP_VARINT_MAX), value);

	buf->size = (size_t)(end - buf->data);
}

static inline void pp_buf_le64(struct pp_buf *buf, uint64_t value)
{
	pp_store_le64(pp_buf_room(buf, sizeof(value)), value);
	buf->size += sizeof(value);
}

/* A varint length, then the bytes. */
static inline void pp_buf_counted(struct pp_buf *buf, struct pp_bytes bytes)
{
	pp_buf_varint(buf, bytes.size);
	pp_buf_bytes(buf, bytes);
}

/* Both views last until the buffer next changes. */
static inline struct pp_bytes pp_buf_view(const struct pp_buf *buf)
{
	return (struct pp_bytes){ buf->data ? buf->data : (const uint8_t *)"", buf->size };
}

static inline const char *pp_buf_c_string(struct pp_buf *buf)
{
	*pp_buf_room(buf, 1) = '\0';
	return (const char *)buf->data;
}
