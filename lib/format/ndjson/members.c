#include "format/ndjson/members.h"

#include "base/bytes.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

enum {
	DIGITS_MAX = 18
};

/* The top bit of the first byte that is equal to `byte`, and perhaps of later ones. */
static inline uint64_t find_byte(uint64_t word, uint8_t byte)
{
	word ^= EACH_BYTE(byte);
	return (word - EACH_BYTE(1)) & ~word & EACH_BYTE(0x80);
}

/* Each of these takes the first byte of a thing, and returns what follows it, or NULL. */
static inline const uint8_t *skip_string(const uint8_t *at, const uint8_t *end)
{
	for (at++; at < end; at++) {
		for (; end - at > 8; at += 8) {
			const uint64_t word = pp_load_le64(at);
			const uint64_t found = find_byte(word, '"') | find_byte(word, '\\');

			if (found) {
				at += __builtin_ctzll(found) / 8;
				break;
			}
		}
		if (*at == '"')
			return at + 1;
		at += *at == '\\' && at + 1 < end;
	}
	return NULL;
}

static const uint8_t *skip_nested(const uint8_t *at, const uint8_t *end)
{
	for (size_t depth = 0; at && at < end;) {
		const uint8_t byte = *at;

		at = byte == '"' ? skip_string(at, end) : at + 1;
		/* A bracket is a brace but for one bit. */
		if ((byte | 0x20) == '{')
			depth++;
		else if ((byte | 0x20) == '}' && !--depth)
			return at;
	}
	return NULL;
}

static inline const uint8_t *skip_value(const uint8_t *at, const uint8_t *end)
{
	if (*at == '"')
		return skip_string(at, end);
	if ((*at | 0x20) == '{')
		return skip_nested(at, end);
	while (at < end && *at != ',' && *at != ' ' && (*at | 0x20) != '}')
		at++;
	return at;
}

/* Returns the next byte that is no space, or NULL. */
static inline const uint8_t *skip_spaces(const uint8_t *at, const uint8_t *end)
{
	while (at && at < end && *at == ' ')
		at++;
	return at && at < end ? at : NULL;
}

static inline const uint8_t *take_key(struct pp_bytes *key, const uint8_t *at, const uint8_t *end)
{
	const uint8_t *after = *at == '"' ? skip_string(at, end) : NULL;

	if (!after)
		return NULL;
	*key = (struct pp_bytes){ at + 1, (size_t)(after - at) - 2 };
	at = skip_spaces(after, end);
	return at && *at == ':' ? skip_spaces(at + 1, end) : NULL;
}

size_t pp_json_split(struct pp_json_members *members, struct pp_bytes text)
{
	const uint8_t *at = text.data, *end = at + text.size;
	const bool is_object = text.size && *at == '{';
	const uint8_t closer = is_object ? '}' : ']';

	members->list.count = 0;
	if (!text.size || (!is_object && *at != '['))
		return 0;
	do {
		struct pp_json_member_text member = { { at, 0 } };

		at = skip_spaces(at + 1, end);
		if (at && *at == closer && !members->list.count)
			break;
		if (at && is_object)
			at = take_key(&member.key, at, end);

		const uint8_t *after = at ? skip_value(at, end) : NULL;

		if (!after || after == at)
			return 0;
		member.value = (struct pp_bytes){ at, (size_t)(after - at) };
		PP_VEC_PUSH(&members->list, member);
		at = skip_spaces(after, end);
	} while (at && *at == ',');
	return at && *at == closer ? (size_t)(at + 1 - text.data) : 0;
}

bool pp_json_is_plain_string(struct pp_bytes value)
{
	bool plain = value.data[0] == '"';

	for (size_t i = 1; plain && i < value.size; i++)
		plain &= value.data[i] >= ' ' && value.data[i] <= '~' && value.data[i] != '\\';
	return plain;
}

bool pp_json_plain_number(struct pp_bytes value, int64_t *number)
{
	const size_t first = value.data[0] == '-', digits = value.size - first;
	int64_t magnitude = 0;

	if (!digits || digits > DIGITS_MAX || (digits > 1 && value.data[first] == '0'))
		return false;
	for (size_t i = first; i < value.size; i++) {
		if (value.data[i] < '0' || value.data[i] > '9')
			return false;
		magnitude = magnitude * 10 + (value.data[i] - '0');
	}
	*number = first ? -magnitude : magnitude;
	return true;
}
