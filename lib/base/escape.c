#include "base/escape.h"

/* Private-use characters that stand for the bytes 0x80 to 0xff in JSON. */
enum {
	RAW_BYTE_BASE = 0xf700
};

static bool stands_for_byte(uint32_t code)
{
	return code >= RAW_BYTE_BASE + 0x80 && code <= RAW_BYTE_BASE + 0xff;
}

size_t pp_utf8_decode(struct pp_bytes text, size_t at, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t lead = text.data[at];

	*code = lead;
	if (lead < 0x80)
		return 1;

	const size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;

	if (lead < 0xc0 || lead > 0xf4 || size > text.size - at)
		return 0;
	*code = lead & (0x7fu >> size);
	for (size_t i = 1; i < size; i++) {
		if ((text.data[at + i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text.data[at + i] & 0x3f);
	}
	if (*code < smallest[size] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return size;
}

static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

/* The length of the run of printable ASCII, other than " and \, that starts at `at`. */
static size_t plain_run(struct pp_bytes text, size_t at)
{
	size_t end = at;

	while (end < text.size && text.data[end] >= 0x20 && text.data[end] < 0x7f &&
	       text.data[end] != '"' && text.data[end] != '\\')
		end++;
	return end - at;
}

void pp_escape_text(struct pp_buf *out, struct pp_bytes text)
{
	for (size_t at = 0, size; at < text.size; at += size) {
		const uint8_t byte = text.data[at];
		uint32_t code;

		if ((size = plain_run(text, at)) ||
		    ((size = pp_utf8_decode(text, at, &code)) && !is_control(code))) {
			pp_buf_add(out, text.data + at, size);
			continue;
		}
		size = 1;
		if (byte == '\n' || byte == '\t' || byte == '\r')
			pp_buf_text(out, byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : "\\r");
		else
			pp_buf_printf(out, "\\x%02x", byte);
	}
}

void pp_escape_cell(struct pp_buf *out, struct pp_bytes text)
{
	size_t first = 0;

	while (first < text.size && (text.data[first] == ' ' || text.data[first] == '"'))
		first++;
	if (first < text.size && text.data[first] && strchr("=+-@", text.data[first]))
		pp_buf_byte(out, '\'');
	pp_escape_text(out, text);
}

void pp_escape_csv(struct pp_buf *out, struct pp_bytes text)
{
	struct pp_buf cell = { 0 };

	pp_escape_cell(&cell, text);
	if (strpbrk(pp_buf_c_string(&cell), ",;\"")) {
		pp_buf_byte(out, '"');
		for (size_t i = 0; i < cell.size; i++)
			pp_buf_fill(out, (char)cell.data[i], cell.data[i] == '"' ? 2 : 1);
		pp_buf_byte(out, '"');
	} else {
		pp_buf_bytes(out, pp_buf_view(&cell));
	}
	pp_buf_free(&cell);
}

void pp_escape_json(struct pp_buf *out, struct pp_bytes text)
{
	pp_buf_byte(out, '"');
	for (size_t at = 0, size; at < text.size; at += size) {
		uint32_t code;

		if ((size = plain_run(text, at))) {
			pp_buf_add(out, text.data + at, size);
			continue;
		}
		size = pp_utf8_decode(text, at, &code);
		if (!size || stands_for_byte(code)) {
			pp_buf_printf(out, "\\u%04x", RAW_BYTE_BASE + text.data[at]);
			size = 1;
		} else if (code == '"' || code == '\\') {
			pp_buf_printf(out, "\\%c", (char)code);
		} else if (is_control(code)) {
			pp_buf_printf(out, "\\u%04x", code);
		} else {
			pp_buf_add(out, text.data + at, size);
		}
	}
	pp_buf_byte(out, '"');
}

void pp_unescape_json(struct pp_buf *out, struct pp_bytes text)
{
	for (size_t at = 0, size; at < text.size; at += size) {
		uint32_t code;

		if ((size = plain_run(text, at))) {
			pp_buf_add(out, text.data + at, size);
		} else if ((size = pp_utf8_decode(text, at, &code)) && stands_for_byte(code)) {
			pp_buf_byte(out, (uint8_t)(code - RAW_BYTE_BASE));
		} else {
			pp_buf_byte(out, text.data[at]);
			size = 1;
		}
	}
}

/* The blocks of double-width characters: CJK, Hangul, full-width forms and emoji. */
static bool is_wide(uint32_t code)
{
	return (code >= 0x1100 && code <= 0x115f) || (code >= 0x2e80 && code <= 0xa4cf) ||
	       (code >= 0xac00 && code <= 0xd7a3) || (code >= 0xff00 && code <= 0xff60) ||
	       (code >= 0x1f300 && code <= 0x1faff) || (code >= 0x20000 && code <= 0x3fffd);
}

size_t pp_text_width(struct pp_bytes text)
{
	size_t width = 0;

	for (size_t at = 0; at < text.size;) {
		uint32_t code;
		const size_t size = pp_utf8_decode(text, at, &code);

		width += size && is_wide(code) ? 2 : 1;
		at += size ? size : 1;
	}
	return width;
}

void pp_escape_markup(struct pp_buf *out, struct pp_bytes text)
{
	for (size_t i = 0; i < text.size; i++) {
		const uint8_t *at = text.data + i;

		if (*at == '<' || *at == '>' || *at == '&') {
			pp_buf_text(out, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
		} else if (i + 2 < text.size && at[0] == 0xef && at[1] == 0xbf && at[2] >= 0xbe) {
			/* XML bars U+FFFE and U+FFFF */
			pp_buf_printf(out, "\\xef\\xbf\\x%x", at[2]);
			i += 2;
		} else {
			pp_buf_byte(out, *at);
		}
	}
}
