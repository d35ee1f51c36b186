#include "stream/fields/json.h"

#include "base/escape.h"

#define EXACT_IN_DOUBLE (INT64_C(1) << 53)

void pp_json_comma(struct pp_buf *out)
{
	if (out->size && out->data[out->size - 1] != '{' && out->data[out->size - 1] != '[')
		pp_buf_byte(out, ',');
}

void pp_json_key(struct pp_buf *out, const char *key)
{
	pp_json_comma(out);
	pp_escape_json(out, pp_bytes_of(key));
	pp_buf_byte(out, ':');
}

void pp_json_text_member(struct pp_buf *out, const char *key, const char *text)
{
	pp_json_key(out, key);
	pp_escape_json(out, pp_bytes_of(text));
}

void pp_json_uint(struct pp_buf *out, uint64_t value)
{
	pp_buf_fill(out, '"', value >= EXACT_IN_DOUBLE);
	pp_buf_decimal(out, value);
	pp_buf_fill(out, '"', value >= EXACT_IN_DOUBLE);
}

void pp_json_int(struct pp_buf *out, int64_t value)
{
	const bool quoted = value >= EXACT_IN_DOUBLE || value <= -EXACT_IN_DOUBLE;

	pp_buf_fill(out, '"', quoted);
	pp_buf_signed(out, value);
	pp_buf_fill(out, '"', quoted);
}

void pp_json_hex(struct pp_buf *out, uint64_t value)
{
	pp_buf_text(out, "\"0x");
	pp_buf_hex(out, value);
	pp_buf_byte(out, '"');
}

void pp_json_value(struct pp_buf *out, struct pp_value value)
{
	if (value.type == PP_VALUE_MISSING)
		pp_buf_text(out, "null");
	else if (value.type == PP_VALUE_TEXT)
		pp_escape_json(out, value.text);
	else if (value.type == PP_VALUE_HEX)
		pp_json_hex(out, value.number);
	else if (value.type == PP_VALUE_INT)
		pp_json_int(out, (int64_t)value.number);
	else
		pp_json_uint(out, value.number);
}
