#include "base/parse.h"

#include <ctype.h>

static unsigned int digit_value(int character)
{
	if (character >= '0' && character <= '9')
		return (unsigned int)(character - '0');
	character |= 0x20;
	return character >= 'a' && character <= 'f' ? (unsigned int)(character - 'a' + 10) : 16;
}

static bool parse_digits(const char *text, unsigned int base, uint64_t *value)
{
	*value = 0;
	do {
		const unsigned int digit = digit_value(*text);

		if (digit >= base || __builtin_mul_overflow(*value, base, value) ||
		    __builtin_add_overflow(*value, digit, value))
			return false;
	} while (*++text);
	return true;
}

static bool has_hex_prefix(const char *text)
{
	return text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
}

bool pp_parse_hex(const char *text, uint64_t *value)
{
	return parse_digits(has_hex_prefix(text) ? text + 2 : text, 16, value);
}

bool pp_parse_u64(const char *text, uint64_t *value)
{
	return has_hex_prefix(text) ? pp_parse_hex(text, value) : parse_digits(text, 10, value);
}

bool pp_parse_count(const char *text, uint64_t *value)
{
	static const char units[] = "KMG";
	const size_t digits = strspn(text, "0123456789");
	const char *unit = text[digits] && !text[digits + 1]
				   ? strchr(units, toupper((uint8_t)text[digits]))
				   : NULL;
	char *number = pp_strndup(text, unit ? digits : SIZE_MAX);
	bool valid = pp_parse_u64(number, value);

	for (ptrdiff_t power = unit ? unit - units + 1 : 0; valid && power > 0; power--)
		valid = !__builtin_mul_overflow(*value, 1000, value);
	free(number);
	return valid;
}

bool pp_parse_i64(const char *text, int64_t *value)
{
	const bool negative = text[0] == '-';
	uint64_t magnitude;

	if (!pp_parse_u64(text + negative, &magnitude) ||
	    magnitude > (uint64_t)INT64_MAX + negative)
		return false;
	*value = (int64_t)(negative ? 0 - magnitude : magnitude);
	return true;
}

bool pp_parse_hex_bytes(struct pp_bytes text, struct pp_buf *out)
{
	for (size_t i = 0; i + 1 < text.size; i += 2) {
		const unsigned int high = digit_value(text.data[i]);
		const unsigned int low = digit_value(text.data[i + 1]);

		if (high > 15 || low > 15)
			return false;
		pp_buf_byte(out, (uint8_t)(high << 4 | low));
	}
	return text.size % 2 == 0;
}

bool pp_parse_duration(const char *text, uint64_t *nanoseconds)
{
	static const char *const units[] = { "ns", "us", "ms", "s", "", "m" };
	static const uint64_t scales[] = { 1, 1000, 1000000, 1000000000, 1000000000, 60000000000 };
	const char *end = text + strspn(text, "0123456789.");
	const int unit = pp_parse_choice(end, units, PP_COUNT(units));
	uint64_t whole = 0;

	if (unit < 0 || !isdigit((unsigned char)text[*text == '.']))
		return false;
	for (; text < end && *text != '.'; text++)
		if (__builtin_mul_overflow(whole, 10, &whole) ||
		    __builtin_add_overflow(whole, *text - '0', &whole))
			return false;
	if (__builtin_mul_overflow(whole, scales[unit], nanoseconds))
		return false;
	for (uint64_t scale = scales[unit] / 10; ++text < end; scale /= 10)
		if (*text == '.' ||
		    __builtin_add_overflow(*nanoseconds, scale * (uint64_t)(*text - '0'),
					   nanoseconds))
			return false;
	return true;
}

int pp_parse_choice(const char *text, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (names[i] && !strcmp(text, names[i]))
			return (int)i;
	return -1;
}

/* Levenshtein's distance, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
	const size_t length = strlen(b);
	size_t *row = pp_alloc(length + 1, sizeof(*row));

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			const size_t replaced = diagonal + (tolower((unsigned char)*a) !=
							    tolower((unsigned char)b[j - 1]));
			const size_t shifted = PP_MIN(row[j], row[j - 1]) + 1;

			diagonal = row[j];
			row[j] = PP_MIN(replaced, shifted);
		}
	}

	const size_t distance = row[length];

	free(row);
	return distance;
}

void pp_suggestion_offer(struct pp_suggestion *suggestion, const char *candidate)
{
	const size_t distance = edit_distance(suggestion->typed, candidate);

	if (distance <= (strlen(suggestion->typed) + 3) / 3 &&
	    (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}
