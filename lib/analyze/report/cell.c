#include "analyze/report/cell.h"

#include "base/escape.h"
#include "stream/fields/json.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>

enum {
	BAR_WIDTH = 10,
	DECIMALS_MAX = 12
};

void pp_add_bar(struct pp_buf *out, double percent, size_t width)
{
	pp_buf_fill(out, '#', (size_t)ceil(PP_MIN(percent, 100) * (double)width / 100));
}

/* At least `decimals`, and as many more as keep a small number from reading as 0. */
static int decimals_for(long double real, int decimals)
{
	long double scale = 1;

	for (int i = 0; i < decimals; i++)
		scale *= 10;
	for (; real != 0 && decimals < DECIMALS_MAX && fabsl(real) * scale < 0.5L; decimals++)
		scale *= 10;
	return decimals;
}

static void add_trimmed(struct pp_buf *out, long double real, int decimals)
{
	pp_buf_printf(out, "%.*Lf", decimals_for(real, decimals), real);
	while (out->data[out->size - 1] == '0' && out->data[out->size - 2] != '.')
		out->size--;
}

static void add_number(struct pp_buf *out, long double real, enum pp_table_format format)
{
	const bool quoted = format == PP_FORMAT_NDJSON && fabsl(real) >= 0x1p53L;

	if (real == floorl(real))
		pp_buf_printf(out, quoted ? "\"%.0Lf\"" : "%.0Lf", real == 0 ? 0 : real);
	else if (pp_format_is_readable(format))
		pp_buf_printf(out, "%.*Lf", decimals_for(real, 2), real);
	else
		add_trimmed(out, real, 6);
}

static void add_duration(struct pp_buf *out, long double nanoseconds)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;

	for (; unit + 1 < PP_COUNT(units) && fabsl(nanoseconds) >= 1000; unit++)
		nanoseconds /= 1000;
	pp_buf_printf(out, "%.*Lf %s", unit ? 3 : 0, nanoseconds, units[unit]);
}

static void add_real(struct pp_buf *out, const struct pp_cell *cell, enum pp_table_format format)
{
	const long double real = cell->real;
	const bool readable = pp_format_is_readable(format);

	if (!isfinite(real))
		pp_buf_text(out, readable ? "inf" : format == PP_FORMAT_NDJSON ? "null" : "");
	else if (cell->type == PP_CELL_NUMBER)
		add_number(out, real, format);
	else if (cell->type == PP_CELL_DURATION && !readable)
		add_number(out, truncl(real), format);
	else if (!readable)
		add_trimmed(out, real, 9);
	else if (cell->type == PP_CELL_DURATION)
		add_duration(out, real);
	else if (cell->type == PP_CELL_RATIO)
		pp_buf_printf(out, "%.*Lf", decimals_for(real, 6), real);
	else if (cell->type == PP_CELL_BAR)
		pp_add_bar(out, (double)real, BAR_WIDTH);
	else
		pp_buf_printf(out, cell->type == PP_CELL_CHANGE ? "%+.*Lf%%" : "%.*Lf%%",
			      decimals_for(real, 2), real);
}

/* An underscore within a word is no markup, and is left so that the name can be searched for. */
static void add_markdown(struct pp_buf *out, struct pp_bytes text)
{
	struct pp_buf safe = { 0 };

	pp_escape_text(&safe, text);

	const char *name = pp_buf_c_string(&safe);

	for (size_t i = 0; i < safe.size; i++) {
		const bool in_word = name[i] == '_' && i && isalnum((uint8_t)name[i - 1]) &&
				     isalnum((uint8_t)name[i + 1]);

		pp_buf_fill(out, '\\', !in_word && strchr("\\`*_[]<>|&~$#@", name[i]));
		pp_buf_byte(out, (uint8_t)name[i]);
	}
	pp_buf_free(&safe);
}

static void add_value(struct pp_buf *out, struct pp_value value, enum pp_table_format format)
{
	static void (*const escapes[])(struct pp_buf *, struct pp_bytes) = {
		[PP_FORMAT_TABLE] = pp_escape_text,
		[PP_FORMAT_CSV] = pp_escape_csv,
		[PP_FORMAT_TSV] = pp_escape_cell,
		[PP_FORMAT_MARKDOWN] = add_markdown,
	};

	if (format == PP_FORMAT_NDJSON) {
		pp_json_value(out, value);
	} else if (value.type == PP_VALUE_TEXT) {
		escapes[format](out, value.text);
	} else if (value.type != PP_VALUE_MISSING || pp_format_is_readable(format)) {
		/* A spreadsheet takes a bare 40e2 for 4000. */
		pp_buf_text(out,
			    value.type == PP_VALUE_HEX && format != PP_FORMAT_TABLE ? "0x" : "");
		pp_value_format(out, value);
	}
}

/* A backslash does not stop a mention, a reference, a link or an emoji. False if there is none. */
static bool add_code_span(struct pp_buf *out, struct pp_bytes text)
{
	struct pp_buf safe = { 0 };

	pp_escape_text(&safe, text);

	const char *name = pp_buf_c_string(&safe);
	const bool acts = strpbrk(name, "@#") || strstr(name, "://") || strstr(name, "www.") ||
			  !fnmatch("*:+([a-z0-9_+-]):*", name, FNM_EXTMATCH);

	pp_buf_text(out, acts ? "`" : "");
	/* These would end the span, or the table's cell. */
	for (const char *at = name; acts && *at; at++)
		if (*at == '`' || *at == '|')
			pp_buf_text(out, *at == '`' ? "\\x60" : "\\x7c");
		else
			pp_buf_byte(out, (uint8_t)*at);
	pp_buf_text(out, acts ? "`" : "");
	pp_buf_free(&safe);
	return acts;
}

void pp_cell_write(struct pp_buf *out, const struct pp_cell *cell, enum pp_table_format format)
{
	pp_buf_fill(out, ' ', format == PP_FORMAT_TABLE ? cell->indent : 0);
	if (cell->code && format == PP_FORMAT_MARKDOWN && cell->value.type == PP_VALUE_TEXT &&
	    add_code_span(out, cell->value.text))
		return;
	if (cell->type == PP_CELL_VALUE)
		add_value(out, cell->value, format);
	else if (cell->type == PP_CELL_BLANK)
		pp_buf_text(out, format == PP_FORMAT_NDJSON ? "null" : "");
	else if (cell->type == PP_CELL_NOT_APPLICABLE)
		add_value(out, pp_text_value(pp_bytes_of("N/A")), format);
	else
		add_real(out, cell, format);
}
