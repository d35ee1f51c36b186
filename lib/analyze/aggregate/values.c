#include "analyze/aggregate/values.h"

enum {
	TYPE_AT = 8,
	TEXT_AT = 9
};

void pp_values_free(struct pp_values *values)
{
	pp_pool_free(&values->pool);
	pp_buf_free(&values->encoded);
	pp_file_labels_free(&values->files);
	pp_pool_free(&values->labels);
	PP_VEC_FREE(&values->in_file);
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

static struct pp_value stored_value(const struct pp_values *values, pp_key key)
{
	if (!key)
		return (struct pp_value){ 0 };

	const struct pp_bytes encoded = pp_pool_get(&values->pool, key);

	return (struct pp_value){ (enum pp_value_type)encoded.data[TYPE_AT],
				  pp_load_le64(encoded.data),
				  { encoded.data + TEXT_AT, encoded.size - TEXT_AT } };
}

static struct pp_value_in_file in_file(const struct pp_values *values, pp_key key)
{
	return key < values->in_file.count ? values->in_file.items[key]
					   : (struct pp_value_in_file){ 0 };
}

static void label(struct pp_values *values, pp_key key)
{
	const uint32_t file = in_file(values, key).file;

	if (!file || !values->files.files.items[file].directories)
		return;
	values->encoded.size = 0;
	pp_buf_bytes(&values->encoded, pp_file_label_prefix(&values->files, file));
	pp_buf_bytes(&values->encoded, stored_value(values, key).text);
	values->in_file.items[key].label =
		pp_pool_intern(&values->labels, pp_buf_view(&values->encoded));
}

pp_key pp_values_key_in_file(struct pp_values *values, struct pp_value value, const char *path)
{
	const pp_key key = pp_values_key(values, value);
	bool changed = false;

	if (!*path || in_file(values, key).file)
		return key;
	PP_VEC_EXTEND(&values->in_file, (size_t)key + 1);
	values->in_file.items[key].file = pp_file_labels_add(&values->files, path, &changed);
	label(values, key);
	for (pp_key other = 1; changed && other < values->in_file.count; other++)
		label(values, other);
	return key;
}

pp_key pp_values_import(struct pp_values *values, const struct pp_values *from, pp_key key)
{
	const uint32_t file = in_file(from, key).file;
	const char *path = file ? pp_file_counterpart(&values->files, &from->files,
						      pp_file_path(&from->files, file))
				: "";
	struct pp_value value = stored_value(from, key);

	if (value.type == PP_VALUE_TEXT)
		value.number = file ? pp_hash_bytes(pp_bytes_of(path)) : 0;
	return pp_values_key_in_file(values, value, path);
}

struct pp_value pp_values_get(const struct pp_values *values, pp_key key)
{
	struct pp_value value = stored_value(values, key);

	if (in_file(values, key).label)
		value.text = pp_pool_get(&values->labels, in_file(values, key).label);
	return value;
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
