/* Python's tables of lines, and its strings. */
#include "../support/unit.h"

#include "record/stacks/python.h"

/* CPython 3.11's co_linetable and co_positions() for a function with a loop and a gap of 100 lines.
 */
static const uint8_t table[] = { 0x80, 0x0,  0xd8, 0x9,  0xa,  0xd8, 0x9,  0xa,  0xf1, 0x3,  0x1,
				 0xa,  0xb,  0x80, 0x41, 0xe0, 0xd,  0xe,  0xf0, 0x0,  0x1,  0x5,
				 0xf,  0xf0, 0x0,  0x1,  0x5,  0xf,  0x88, 0x1,  0xd8, 0x8,  0x9,
				 0x88, 0x51, 0x89, 0x6,  0x88, 0x1,  0x88, 0x1,  0xf5, 0x4a, 0x3,
				 0x0,  0xc,  0xd,  0xd8, 0x8,  0x9,  0xf1, 0x3,  0x1,  0xc,  0xb,
				 0xf4, 0x0,  0x1,  0xc,  0xb,  0xf0, 0x0,  0x1,  0x5,  0xb };
static const uint8_t lines[] = { 1,   2,   3,   2,   2,   2,   4,   4,   4,   4,   5,
				 5,   5,   5,   5,   5,   106, 106, 106, 106, 106, 106,
				 107, 106, 106, 106, 106, 106, 106, 106, 106 };

static void each_instruction_has_pythons_line(void)
{
	const struct pp_bytes bytes = { table, sizeof(table) };

	for (size_t i = 0; i < sizeof(lines); i++)
		CHECK(pp_python_line(bytes, 1, 2 * (int64_t)i) == lines[i]);
	CHECK(pp_python_line(bytes, 1, -2) == 1); /* it has yet to start */
	CHECK(pp_python_line(bytes, 1, 2 * sizeof(lines)) == 0);
}

static void a_path_keeps_its_bytes(void)
{
	const uint16_t characters[] = { 'a', 0xe9, 0x20ac, 0xdcff, 0 };
	struct pp_buf text = { 0 };

	pp_python_add_text(&text,
			   (struct pp_bytes){ (const uint8_t *)characters, sizeof(characters) }, 2);
	CHECK(!strcmp(pp_buf_c_string(&text), "a\xc3\xa9\xe2\x82\xac\xff\xef\xbf\xbd"));
	pp_buf_free(&text);
}

int main(void)
{
	RUN(each_instruction_has_pythons_line);
	RUN(a_path_keeps_its_bytes);
	return 0;
}
