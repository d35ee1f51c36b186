#include "binary/sequence.h"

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

static size_t run_length(const uint64_t *values, size_t count)
{
	enum {
		STRIDE = 16
	};
	size_t length = 1;

	while (length + STRIDE <= count && values[length + STRIDE - 1] == values[0] &&
	       !memcmp(values + length - 1, values + length, STRIDE * sizeof(*values)))
		length += STRIDE;
	while (length < count && values[length] == values[0])
		length++;
	return length;
}

static uint8_t *put_runs(uint8_t *out, const uint64_t *values, size_t count)
{
	uint64_t previous = 0;

	for (size_t i = 0, length; i < count; i += length) {
		length = run_length(values + i, count - i);
		out = pp_store_varint(pp_store_varint(out, length),
				      pp_zigzag(values[i] - previous));
		previous = values[i];
	}
	return out;
}

static uint8_t *put_varints(uint8_t *out, const uint64_t *values, size_t count, bool delta)
{
	for (size_t i = 0; i < count; i++)
		out = pp_store_varint(out, delta ? pp_zigzag(values[i] - (i ? values[i - 1] : 0))
						 : values[i]);
	return out;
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

	*at++ = (uint8_t)encoding;
	if (encoding == PP_ENCODING_CONSTANT)
		at = pp_store_varint(at, values[0]);
	else if (encoding == PP_ENCODING_PLAIN)
		at = put_plain(at, values, count, plain_width(found.bits));
	else if (encoding == PP_ENCODING_RUNS)
		at = put_runs(at, values, count);
	else
		at = put_varints(at, values, count, encoding == PP_ENCODING_DELTA);
	out->size = (size_t)(at - out->data);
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
	const size_t width = pp_take_u8(in);
	const struct pp_bytes bytes = pp_take_array(in, count, width);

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
		const uint64_t length = pp_take_varint(in);

		value += pp_unzigzag(pp_take_varint(in));
		if (!length || length > count) {
			pp_cursor_fail(in);
			return;
		}
		fill(values, length, value);
		values += length;
		count -= length;
	}
}

void pp_sequence_decode(struct pp_cursor *in, uint64_t *values, size_t count)
{
	uint64_t value = 0;

	if (!count)
		return;
	switch (pp_take_u8(in)) {
	case PP_ENCODING_CONSTANT:
		fill(values, count, pp_take_varint(in));
		break;
	case PP_ENCODING_PLAIN:
		take_plain(in, values, count);
		break;
	case PP_ENCODING_RUNS:
		take_runs(in, values, count);
		break;
	case PP_ENCODING_DELTA:
		for (size_t i = 0; i < count; i++)
			values[i] = value += pp_unzigzag(pp_take_varint(in));
		break;
	case PP_ENCODING_VARINT:
		for (size_t i = 0; i < count; i++)
			values[i] = pp_take_varint(in);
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
