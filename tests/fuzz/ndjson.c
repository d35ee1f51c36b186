/* NDJSON. Most mutations change one value and leave the syntax whole. */
#include "fuzz.h"

#include <inttypes.h>
#include <jansson.h>

static size_t measure(struct pp_bytes rest)
{
	const uint8_t *end = memchr(rest.data, '\n', rest.size);

	return end ? (size_t)(end + 1 - rest.data) : 0;
}

/* Some value within `value`, or that itself. */
static json_t *descend(json_t *value, unsigned int *seed)
{
	size_t index =
		(size_t)rand_r(seed) % (json_object_size(value) + json_array_size(value) + 1);
	json_t *member = json_array_get(value, index);

	for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
		if (!index--)
			member = json_object_iter_value(at);
	return member ? descend(member, seed) : value;
}

static void change(json_t *value, json_t *line, unsigned int *seed)
{
	const uint64_t number = fuzz_edge_number(seed);
	struct pp_buf text = { 0 };

	if (json_is_integer(value)) {
		json_integer_set(value, (json_int_t)number);
	} else if (json_is_string(value)) {
		if (rand_r(seed) % 3)
			fuzz_add_mutated(&text, pp_bytes_of(json_string_value(value)));
		else
			pp_buf_printf(&text, rand_r(seed) % 2 ? "0x%" PRIx64 : "%" PRIu64, number);
		json_string_set(value, pp_buf_c_string(&text));
	} else if (json_is_array(value)) {
		json_array_append_new(value, json_deep_copy(descend(line, seed)));
	} else if (json_object_size(value)) { /* a key is dropped, or gets a value of any type */
		void *at = json_object_iter(value);

		for (size_t skip = (size_t)rand_r(seed) % json_object_size(value); skip--;)
			at = json_object_iter_next(value, at);
		if (rand_r(seed) % 2)
			json_object_del(value, json_object_iter_key(at));
		else
			json_object_iter_set_new(value, at, json_deep_copy(descend(line, seed)));
	}
	pp_buf_free(&text);
}

static void mutate(struct pp_buf *out, struct pp_bytes text, unsigned int *seed)
{
	json_t *line = json_loadb((const char *)text.data, text.size, 0, NULL);

	if (line && rand_r(seed) % 4) {
		change(descend(line, seed), line, seed);

		char *dumped = json_dumps(line, JSON_COMPACT);

		pp_buf_printf(out, "%s\n", dumped ? dumped : "");
		free(dumped);
	} else {
		fuzz_add_mutated(out, text);
	}
	json_decref(line);
}

static const struct fuzz_container lines = { 0, measure, mutate };

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	return fuzz_mutate(&lines, data, size, room, seed);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
				 size_t other_size, uint8_t *out, size_t room, unsigned int seed)
{
	return fuzz_cross(&lines, (struct pp_bytes){ data, size },
			  (struct pp_bytes){ other, other_size }, out, room, seed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_recording((struct pp_bytes){ data, size });
	return 0;
}
