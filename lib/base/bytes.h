/* Unaligned loads and stores in a stated byte order, and the variable-length integer. */
#pragma once

#include "base/compiler.h"

#include <endian.h>
#include <string.h>

#define PP_HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
#define PP_VARINT_MAX 10

static inline uint16_t pp_load_le16(const void *from)
{
	uint16_t value;

	memcpy(&value, from, sizeof(value));
	return le16toh(value);
}

static inline uint32_t pp_load_le32(const void *from)
{
	uint32_t value;

	memcpy(&value, from, sizeof(value));
	return le32toh(value);
}

static inline uint64_t pp_load_le64(const void *from)
{
	uint64_t value;

	memcpy(&value, from, sizeof(value));
	return le64toh(value);
}

/* An integer of 0 to 8 bytes. */
static inline uint64_t pp_load(const uint8_t *from, size_t size, bool big_endian)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 | from[big_endian ? i : size - 1 - i];
	return value;
}

static inline void pp_store_le16(void *to, uint16_t value)
{
	value = htole16(value);
	memcpy(to, &value, sizeof(value));
}

static inline void pp_store_le32(void *to, uint32_t value)
{
	value = htole32(value);
	memcpy(to, &value, sizeof(value));
}

static inline void pp_store_le64(void *to, uint64_t value)
{
	value = htole64(value);
	memcpy(to, &value, sizeof(value));
}

/* Unsigned LEB128. Returns the byte after it. */
static inline uint8_t *pp_store_varint(uint8_t *to, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = (uint8_t)(value | 0x80);
	*to++ = (uint8_t)value;
	return to;
}

/* Maps differences of small magnitude to small numbers: 0, -1, 1, -2 to 0, 1, 2, 3. */
static inline uint64_t pp_zigzag(uint64_t difference)
{
	return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t pp_unzigzag(uint64_t code)
{
	return code >> 1 ^ (0 - (code & 1));
}

/* Widens the two's complement number in the low `bits` bits. */
static inline uint64_t pp_sign_extend(uint64_t value, unsigned int bits)
{
	return bits ? (uint64_t)((int64_t)(value << (64 - bits)) >> (64 - bits)) : 0;
}

static inline size_t pp_align8(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

static inline struct pp_bytes pp_bytes_of(const char *text)
{
	return (struct pp_bytes){ (const uint8_t *)text, strlen(text) };
}

static inline bool pp_bytes_equal(struct pp_bytes a, struct pp_bytes b)
{
	return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

/* Bit fields, numbered as hardware manuals number them. */
static inline uint32_t pp_bits(uint64_t word, unsigned int high, unsigned int low)
{
	return (uint32_t)(word >> low & ((UINT64_C(2) << (high - low)) - 1));
}

static inline bool pp_bit(uint64_t word, unsigned int bit)
{
	return word >> bit & 1;
}
