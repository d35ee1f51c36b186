#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>

static const char hex_digits[] = "0123456789abcdef";

void pp_buf_free(struct pp_buf *buf)
{
	free(buf->data);
	*buf = (struct pp_buf){ 0 };
}

void pp_buf_printf(struct pp_buf *buf, const char *format, ...)
{
	for (size_t room = 128;;) {
		va_list args;

		va_start(args, format);
		const int size = vsnprintf((char *)pp_buf_room(buf, room), room, format, args);
		va_end(args);
		if (size < 0)
			pp_out_of_memory();
		if ((size_t)size < room) {
			buf->size += (size_t)size;
			return;
		}
		room = (size_t)size + 1;
	}
}

void pp_buf_fill(struct pp_buf *buf, char byte, size_t count)
{
	memset(pp_buf_room(buf, count), byte, count);
	buf->size += count;
}

static void add_digits(struct pp_buf *buf, uint64_t value, size_t at_least)
{
	char digits[20];
	size_t count = 0;

	for (; value || count < at_least; value /= 10)
		digits[sizeof(digits) - ++count] = (char)('0' + value % 10);
	pp_buf_add(buf, digits + sizeof(digits) - count, count);
}

void pp_buf_decimal(struct pp_buf *buf, uint64_t value)
{
	add_digits(buf, value, 1);
}

void pp_buf_signed(struct pp_buf *buf, int64_t value)
{
	if (value < 0)
		pp_buf_byte(buf, '-');
	add_digits(buf, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, 1);
}

void pp_buf_seconds(struct pp_buf *buf, uint64_t nanoseconds)
{
	add_digits(buf, nanoseconds / 1000000000, 1);
	pp_buf_byte(buf, '.');
	add_digits(buf, nanoseconds % 1000000000, 9);
}

void pp_buf_hex(struct pp_buf *buf, uint64_t value)
{
	const size_t count = (size_t)(67 - __builtin_clzll(value | 1)) / 4;
	uint8_t *digits = pp_buf_room(buf, count);

	for (size_t i = count; i-- > 0; value >>= 4)
		digits[i] = (uint8_t)hex_digits[value & 15];
	buf->size += count;
}

void pp_buf_hex_bytes(struct pp_buf *buf, struct pp_bytes bytes)
{
	uint8_t *digits = pp_buf_room(buf, 2 * bytes.size);

	for (size_t i = 0; i < bytes.size; i++) {
		digits[2 * i] = (uint8_t)hex_digits[bytes.data[i] >> 4];
		digits[2 * i + 1] = (uint8_t)hex_digits[bytes.data[i] & 15];
	}
	buf->size += 2 * bytes.size;
}

void pp_buf_drop(struct pp_buf *buf, size_t size)
{
	buf->size -= size;
	if (size && buf->size)
		memmove(buf->data, buf->data + size, buf->size);
}
