#include "analyze/aggregate/values.h"

enum {
	TYPE_AT = 8,
	TEXT_AT = 9
};

void pp_values_free(struct pp_values *values)
{
	pp_pool_free(&values->pool);
	pp_buf_free(&values->encoded);
}

pp_key pp_values_key(struct pp_values *values, struct pp_value value)
{
	if (value.type == PP_VALUE_MISSING)
		return 0;
	values->encoded.size = 0;
	pp_buf_le64(&values->encoded, value.number);
	pp_buf_byte(&values->encoded, (uint8_t)value.type);
	pp_buf_bytes(&values->encoded, value.text);
	return pp_pool_intern(&values->pool, pp_buf_view(&values->encoded));
}

struct pp_value pp_values_get(const struct pp_values *values, pp_key key)
{
	if (!key)
		return (struct pp_value){ 0 };

	const struct pp_bytes encoded = pp_pool_get(&values->pool, key);

	return (struct pp_value){ (enum pp_value_type)encoded.data[TYPE_AT],
				  pp_load_le64(encoded.data),
				  { encoded.data + TEXT_AT, encoded.size - TEXT_AT } };
}

int pp_values_compare(const struct pp_values *values, const pp_key *a, const pp_key *b,
		      size_t width)
{
	for (size_t i = 0; i < width; i++)
		if (a[i] != b[i])
			return pp_value_compare(pp_values_get(values, a[i]),
						pp_values_get(values, b[i]));
	return 0;
}
