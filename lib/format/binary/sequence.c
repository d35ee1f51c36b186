#include "format/binary/sequence.h"

enum {
	DICTIONARY_MAX = 256,
	DICTIONARY_TRIED = 64, /* a writer gives up at this many values, to give up soon */
	DICTIONARY_ROWS_MIN = 256,
	DICTIONARY_SLOT_BITS = 10,
	RUN_LENGTH_MIN = 4, /* on average, for runs to be worth keeping */
};

struct survey {
	uint64_t bits;  /* all the values, ORed */
	uint64_t steps; /* all the zigzagged differences, ORed */
	size_t runs;
};

PP_VECTORIZED static struct survey survey(const uint64_t *values, size_t count)
{
	uint64_t bits = values[0], steps = 0;
	size_t runs = 1;

	for (size_t i = 1; i < count; i++) {
		bits |= values[i];
		steps |= pp_zigzag(values[i] - values[i - 1]);
		runs += values[i] != values[i - 1];
	}
	return (struct survey){ bits, steps, runs };
}

static size_t varint_size(uint64_t value)
{
	return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

static size_t plain_width(uint64_t bits)
{
	return bits >> 32 ? 8 : bits >> 16 ? 4 : bits >> 8 ? 2 : 1;
}

PP_VECTORIZED static uint8_t *put_plain(uint8_t *restrict out, const uint64_t *restrict values,
					size_t count, size_t width)
{
	*out++ = (uint8_t)width;
	for (size_t i = 0; width == 1 && i < count; i++)
		out[i] = (uint8_t)values[i];
	for (size_t i = 0; width == 2 && i < count; i++)
		pp_store_le16(out + 2 * i, (uint16_t)values[i]);
	for (size_t i = 0; width == 4 && i < count; i++)
		pp_store_le32(out + 4 * i, (uint32_t)values[i]);
	for (size_t i = 0; width == 8 && i < count; i++)
		pp_store_le64(out + 8 * i, values[i]);
	return out + width * count;
}

/* A bit for each of up to 64 values that differs from the one before it. */
static inline uint64_t changes(const uint64_t *values, size_t count)
{
	uint64_t bits = 0;

	for (uint64_t i = 0; i < count; i++)
		bits |= (uint64_t)(values[i] != (values - 1)[i]) << i;
	return bits;
}

static inline uint8_t *put_run(uint8_t *out, const uint64_t *values, size_t first, size_t end)
{
	return pp_store_varint(pp_store_varint(out, end - first),
			       pp_zigzag(values[first] - (first ? values[first - 1] : 0)));
}

PP_VECTORIZED static uint8_t *put_runs(uint8_t *out, const uint64_t *values, size_t count)
{
	size_t first = 0;

	for (size_t at = 1; at < count; at += 64) {
		for (uint64_t bits = changes(values + at, PP_MIN(count - at, 64)); bits;
		     bits &= bits - 1) {
			const size_t end = at + (size_t)__builtin_ctzll(bits);

			out = put_run(out, values, first, end);
			first = end;
		}
	}
	return put_run(out, values, first, count);
}

static uint8_t *put_varints(uint8_t *out, const uint64_t *values, size_t count, bool delta)
{
	for (size_t i = 0; i < count; i++)
		out = pp_store_varint(out, delta ? pp_zigzag(values[i] - (i ? values[i - 1] : 0))
						 : values[i]);
	return out;
}

/* The same as put_varints(), for differences that each take one byte. */
PP_VECTORIZED static uint8_t *put_small_steps(uint8_t *restrict out,
					      const uint64_t *restrict values, size_t count)
{
	out = pp_store_varint(out, pp_zigzag(values[0]));
	for (size_t i = 1; i < count; i++)
		out[i - 1] = (uint8_t)pp_zigzag(values[i] - values[i - 1]);
	return out + count - 1;
}

/* NULL if the values are too various. */
static uint8_t *put_dictionary(uint8_t *restrict out, const uint64_t *restrict values, size_t count)
{
	uint8_t slots[1 << DICTIONARY_SLOT_BITS] = { 0 }; /* an index, plus 1 */
	uint64_t words[DICTIONARY_TRIED];
	uint8_t size = 0;

	for (size_t i = 0; i < count; i++) {
		size_t at = values[i] * 0x9e3779b97f4a7c15 >> (64 - DICTIONARY_SLOT_BITS);

		while (PP_UNLIKELY(!slots[at] || words[slots[at] - 1] != values[i])) {
			if (slots[at]) {
				at = (at + 1) % PP_COUNT(slots);
				continue;
			}
			if (size == DICTIONARY_TRIED)
				return NULL;
			words[size++] = values[i];
			slots[at] = size;
		}
		out[i] = slots[at] - 1;
	}
	return put_varints(pp_store_varint(out + count, size), words, size, false);
}

/* Whether a dictionary would save much, as it does for flags that lie far apart in a word. */
static bool is_worth_a_dictionary(struct survey found, size_t count, enum pp_encoding otherwise)
{
	return count >= DICTIONARY_ROWS_MIN && plain_width(found.bits) > 2 &&
	       (otherwise == PP_ENCODING_PLAIN || otherwise == PP_ENCODING_VARINT ||
		(otherwise == PP_ENCODING_DELTA && varint_size(found.steps) > 2));
}

/* Plain values decode several times faster than varints, so the others must save a lot. */
static enum pp_encoding choose(struct survey found, size_t count)
{
	const size_t plain = plain_width(found.bits), delta = varint_size(found.steps);

	if (found.runs == 1)
		return PP_ENCODING_CONSTANT;
	if (found.runs * (delta + 1) * 2 < count * PP_MIN(plain, delta))
		return PP_ENCODING_RUNS;
	if (plain > 2 && delta < plain && delta < varint_size(found.bits))
		return PP_ENCODING_DELTA;
	return plain > 2 && varint_size(found.bits) < plain - 1 ? PP_ENCODING_VARINT
								: PP_ENCODING_PLAIN;
}

void pp_sequence_encode(struct pp_buf *out, const uint64_t *values, size_t count)
{
	if (!count)
		return;

	const struct survey found = survey(values, count);
	const enum pp_encoding encoding = choose(found, count);
	uint8_t *at = pp_buf_room(out, 2 + count * 2 * PP_VARINT_MAX);
	uint8_t *end = is_worth_a_dictionary(found, count, encoding)
			       ? put_dictionary(at + 1, values, count)
			       : NULL;

	*at++ = (uint8_t)(end ? PP_ENCODING_DICTIONARY : encoding);
	if (end)
		at = end;
	else if (encoding == PP_ENCODING_CONSTANT)
		at = pp_store_varint(at, values[0]);
	else if (encoding == PP_ENCODING_PLAIN)
		at = put_plain(at, values, count, plain_width(found.bits));
	else if (encoding == PP_ENCODING_RUNS)
		at = put_runs(at, values, count);
	else if (encoding == PP_ENCODING_DELTA && varint_size(found.steps) == 1)
		at = put_small_steps(at, values, count);
	else
		at = put_varints(at, values, count, encoding == PP_ENCODING_DELTA);
	out->size = (size_t)(at - out->data);
}

PP_VECTORIZED static uint8_t *put_narrow(uint8_t *restrict out, const uint32_t *restrict values,
					 size_t count)
{
	uint32_t bits = 0;

	for (size_t i = 0; i < count; i++)
		bits |= values[i];

	const size_t width = bits >> 16 ? 4 : 2;

	*out++ = PP_ENCODING_PLAIN;
	*out++ = (uint8_t)width;
	for (size_t i = 0; width == 2 && i < count; i++)
		pp_store_le16(out + 2 * i, (uint16_t)values[i]);
	for (size_t i = 0; width == 4 && i < count; i++)
		pp_store_le32(out + 4 * i, values[i]);
	return out + width * count;
}

static uint8_t *put_given_runs(uint8_t *out, const struct pp_value_run *runs, size_t count)
{
	struct pp_value_run before = { 0 };

	*out++ = PP_ENCODING_RUNS;
	for (size_t i = 0; i < count; before = runs[i++])
		out = pp_store_varint(pp_store_varint(out, runs[i].end - before.end),
				      pp_zigzag(runs[i].value - before.value));
	return out;
}

bool pp_sequence_encode_compact(struct pp_buf *out, const struct pp_compact *compact, size_t count)
{
	if (compact->run_count > count / RUN_LENGTH_MIN)
		return false;

	uint8_t *at = pp_buf_room(out, 2 + count * PP_VARINT_MAX);

	at = compact->narrow ? put_narrow(at, compact->narrow, count)
			     : put_given_runs(at, compact->runs, compact->run_count);
	out->size = (size_t)(at - out->data);
	return true;
}

PP_VECTORIZED static void widen(uint64_t *restrict values, const uint8_t *restrict in, size_t count,
				size_t width)
{
	for (size_t i = 0; width == 1 && i < count; i++)
		values[i] = in[i];
	for (size_t i = 0; width == 2 && i < count; i++)
		values[i] = pp_load_le16(in + 2 * i);
	for (size_t i = 0; width == 4 && i < count; i++)
		values[i] = pp_load_le32(in + 4 * i);
	for (size_t i = 0; width == 8 && i < count; i++)
		values[i] = pp_load_le64(in + 8 * i);
}

static void take_plain(struct pp_cursor *in, uint64_t *values, size_t count)
{
	const size_t width = pp_cursor_u8(in);
	const struct pp_bytes bytes = pp_cursor_array(in, count, width);

	if (width != 1 && width != 2 && width != 4 && width != 8)
		pp_cursor_fail(in);
	if (!in->overrun)
		widen(values, bytes.data, count, width);
}

static void fill(uint64_t *values, size_t count, uint64_t value)
{
	for (size_t i = 0; i < count; i++)
		values[i] = value;
}

static void take_runs(struct pp_cursor *in, uint64_t *values, size_t count)
{
	for (uint64_t value = 0; count;) {
		const uint64_t length = pp_cursor_varint(in);

		value += pp_unzigzag(pp_cursor_varint(in));
		if (!length || length > count) {
			pp_cursor_fail(in);
			return;
		}
		fill(values, length, value);
		values += length;
		count -= length;
	}
}

static void take_dictionary(struct pp_cursor *in, uint64_t *values, size_t count)
{
	const struct pp_bytes indexes = pp_cursor_bytes(in, count);
	const uint64_t size = pp_cursor_varint(in);
	uint64_t words[DICTIONARY_MAX] = { 0 };
	uint8_t highest = 0;

	for (size_t i = 0; i < PP_MIN(size, DICTIONARY_MAX); i++)
		words[i] = pp_cursor_varint(in);
	for (size_t i = 0; i < indexes.size; i++) {
		highest = PP_MAX(highest, indexes.data[i]);
		values[i] = words[indexes.data[i]];
	}
	if (size > DICTIONARY_MAX || highest >= size)
		pp_cursor_fail(in);
}

void pp_sequence_decode(struct pp_cursor *in, uint64_t *values, size_t count)
{
	uint64_t value = 0;

	if (!count)
		return;
	switch (pp_cursor_u8(in)) {
	case PP_ENCODING_CONSTANT:
		fill(values, count, pp_cursor_varint(in));
		break;
	case PP_ENCODING_PLAIN:
		take_plain(in, values, count);
		break;
	case PP_ENCODING_RUNS:
		take_runs(in, values, count);
		break;
	case PP_ENCODING_DELTA:
		for (size_t i = 0; i < count; i++)
			values[i] = value += pp_unzigzag(pp_cursor_varint(in));
		break;
	case PP_ENCODING_VARINT:
		for (size_t i = 0; i < count; i++)
			values[i] = pp_cursor_varint(in);
		break;
	case PP_ENCODING_DICTIONARY:
		take_dictionary(in, values, count);
		break;
	default:
		pp_cursor_fail(in);
	}
}

PP_VECTORIZED bool pp_sequence_is_below(const uint64_t *values, size_t count, uint64_t limit)
{
	uint64_t signs = 0;

	for (size_t i = 0; i < count; i++)
		signs |= values[i] | (limit - 1 - values[i]);
	return !(signs >> 63);
}
