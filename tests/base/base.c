#include "../support/unit.h"

#include "base/crc32c.h"
#include "base/escape.h"
#include "base/order.h"
#include "base/parse.h"
#include "base/ranges.h"
#include "format/binary/sequence.h"
#include "stream/history/space.h"

static void crc32c_has_its_check_value_at_every_length(void)
{
	uint8_t data[5000];
	uint64_t seed = 1;

	CHECK(pp_crc32c(pp_bytes_of("123456789")) == 0xe3069283);
	CHECK(pp_crc32c_portable(pp_bytes_of("123456789")) == 0xe3069283);
	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = (uint8_t)unit_random(&seed);
	for (size_t size = 0; size < sizeof(data); size += 7)
		CHECK(pp_crc32c((struct pp_bytes){ data + 1, size }) ==
		      pp_crc32c_portable((struct pp_bytes){ data + 1, size }));
}

static bool escapes(void (*escape)(struct pp_buf *, struct pp_bytes), const char *text,
		    const char *expected)
{
	struct pp_buf out = { 0 };

	escape(&out, pp_bytes_of(text));

	const bool same = !strcmp(pp_buf_c_string(&out), expected);

	pp_buf_free(&out);
	return same;
}

static void names_stay_text(void)
{
	CHECK(escapes(pp_escape_text, "a\033[2J\n\xff\xc2\x9b\xc3\xa9",
		      "a\\x1b[2J\\n\\xff\\xc2\\x9b\xc3\xa9"));
	CHECK(escapes(pp_escape_csv, "=a,\"b\"", "\"'=a,\"\"b\"\"\""));
	CHECK(escapes(pp_escape_json, "\"\\\n\xff", "\"\\\"\\\\\\u000a\\uf7ff\""));
	CHECK(escapes(pp_unescape_json, "a\xef\x9f\xbf", "a\xff"));
}

static void numbers_are_parsed_strictly(void)
{
	uint64_t value;

	CHECK(pp_parse_u64("18446744073709551615", &value) && value == UINT64_MAX);
	CHECK(!pp_parse_u64("18446744073709551616", &value) && !pp_parse_u64("", &value));
	CHECK(!pp_parse_u64("-1", &value) && !pp_parse_u64("1x", &value) &&
	      !pp_parse_u64("0x", &value));
	CHECK(pp_parse_duration("1.5ms", &value) && value == 1500000);
	CHECK(pp_parse_duration("12345.000000001", &value) && value == 12345000000001);
	CHECK(!pp_parse_duration("1..2", &value) && !pp_parse_duration("ms", &value));
}

static void sequences_survive_every_encoding(void)
{
	uint64_t seed = 2, values[300], decoded[300];
	unsigned int encodings = 0;

	for (int trial = 0; trial < 5000; trial++) {
		const size_t count = 1 + unit_random(&seed) % 300;
		const uint64_t shift = unit_random(&seed) % 64,
			       run = 1 + unit_random(&seed) % 40 * (trial % 2);
		struct pp_buf out = { 0 };

		for (size_t i = 0; i < count; i++)
			values[i] = trial % 5 == 0 && i > run ? values[unit_random(&seed) % i]
				    : i % run                 ? values[i - 1]
							      : (unit_random(&seed) >> shift) +
							(i && trial % 3 == 0 ? values[i - 1] : 0);
		pp_sequence_encode(&out, values, count);
		encodings |= 1u << out.data[0];

		struct pp_cursor in = pp_cursor_over(pp_buf_view(&out), false);

		pp_sequence_decode(&in, decoded, count);
		pp_buf_free(&out);
		CHECK(!in.overrun && !pp_cursor_left(&in) &&
		      !memcmp(values, decoded, count * sizeof(*values)));
	}
	CHECK(encodings == 63);
}

static void the_order_queue_sorts_stably_while_spilling(void)
{
	struct pp_order *order = pp_order_create(100000);
	struct pp_order_entry entry, last = { 0 };
	struct pp_error error;
	uint64_t seed = 3, popped = 0;
	uint8_t bytes[4000];

	for (uint32_t tag = 1; tag <= 30000; tag++) {
		const uint64_t round = tag / 3000;

		memset(bytes, (uint8_t)tag, sizeof(bytes));
		entry = (struct pp_order_entry){ 100 * round + 1 + unit_random(&seed) % 200,
						 tag,
						 { bytes, 1 + tag % 97 * (tag % 41) } };
		CHECK(pp_order_push(order, &entry, &error) == 0);
		for (; tag % 3000 == 0 &&
		       pp_order_peek(order, tag < 30000 ? 100 * round : UINT64_MAX, &entry);
		     popped++) {
			CHECK(entry.time > last.time ||
			      (entry.time == last.time && entry.tag > last.tag));
			CHECK(entry.bytes.size == 1 + entry.tag % 97 * (entry.tag % 41));
			CHECK(entry.bytes.data[entry.bytes.size - 1] == (uint8_t)entry.tag);
			last = entry;
			CHECK(pp_order_pop(order, &error) == 0);
		}
	}
	pp_order_destroy(order);
	CHECK(popped == 30000);
}

static void an_address_space_remembers_its_past(void)
{
	pp_id model[200][64] = { 0 };
	struct pp_space space = { 0 };
	uint64_t seed = 4;

	for (pp_id time = 1; time < 200; time++) {
		const uint64_t start = unit_random(&seed) % 64,
			       end = start + 1 + unit_random(&seed) % (64 - start);

		for (uint64_t address = 0; address < 64; address++)
			model[time][address] =
				address >= start && address < end ? time : model[time - 1][address];
		pp_space_replace(&space, (struct pp_region){ start, end, time, .mapping = time },
				 true);
	}
	for (uint64_t time = 1; time < 200; time++)
		for (uint64_t address = 0; address < 64; address++)
			CHECK(!model[time][address] ||
			      pp_space_find(&space, address, time) == model[time][address]);
	pp_space_free(&space);
}

static void forked_spaces_change_apart(void)
{
	pp_id model[8][64] = { 0 };
	struct pp_space spaces[8] = { 0 };
	uint64_t seed = 5;

	for (pp_id time = 1; time < 2000; time++) {
		const uint64_t one = unit_random(&seed) % 8, other = unit_random(&seed) % 8;
		const uint64_t start = unit_random(&seed) % 60,
			       end = start + 1 + unit_random(&seed) % 4;
		const pp_id mapping = time % 5 ? time : 0;

		if (time % 16 == 0) {
			pp_space_inherit(&spaces[one], &spaces[other], time);
			memmove(model[one], model[other], sizeof(model[one]));
		}
		pp_space_replace(&spaces[one], (struct pp_region){ start, end, time, mapping },
				 time % 2);
		for (uint64_t address = start; address < end; address++)
			model[one][address] = mapping;
		for (uint64_t i = 0; i < 8 * PP_COUNT(model[0]); i++)
			CHECK(pp_space_find(&spaces[i / 64], i % 64, UINT64_MAX) ==
			      model[i / 64][i % 64]);
	}
	for (size_t i = 0; i < 8; i++)
		pp_space_free(&spaces[i]);
}

static void every_range_around_an_address_is_found(void)
{
	struct pp_ranges ranges = { 0 };
	size_t model[300] = { 0 };
	uint64_t seed = 6;

	for (uint64_t i = 0; i < 100; i++) {
		const uint64_t start = unit_random(&seed) % 200,
			       end = start + unit_random(&seed) % (i % 9 ? 5 : 100);

		pp_ranges_add(&ranges, start, end, i);
		for (uint64_t address = start; address < end; address++)
			model[address]++;
	}
	pp_ranges_sort(&ranges);
	for (uint64_t address = 0; address < PP_COUNT(model); address++) {
		for (const struct pp_range_entry *range = NULL;
		     (range = pp_ranges_next(&ranges, address, range));)
			CHECK(range->start <= address && address < range->end && model[address]--);
		CHECK(!model[address]);
	}
	PP_VEC_FREE(&ranges.list);
}

int main(void)
{
	RUN(crc32c_has_its_check_value_at_every_length);
	RUN(names_stay_text);
	RUN(numbers_are_parsed_strictly);
	RUN(sequences_survive_every_encoding);
	RUN(the_order_queue_sorts_stably_while_spilling);
	RUN(an_address_space_remembers_its_past);
	RUN(forked_spaces_change_apart);
	RUN(every_range_around_an_address_is_found);
	return 0;
}
