#include "analyze/report/shorten.h"

#include "analyze/report/terminal.h"
#include "base/escape.h"

#include <ctype.h>

#define ELLIPSIS "..."

enum {
	NESTING_TRIED = 6
};

static bool ends_with(struct pp_bytes text, size_t end, const char *suffix)
{
	return end >= strlen(suffix) &&
	       !memcmp(text.data + end - strlen(suffix), suffix, strlen(suffix));
}

/* Not those of operator<, of "(anonymous namespace)" or of Rust's "<T as Trait>::method". */
static bool opens_arguments(struct pp_bytes text, size_t at)
{
	const uint8_t before = at ? text.data[at - 1] : ' ';

	if (ends_with(text, at, "operator") || ends_with(text, at, "operator<"))
		return false;
	if (ends_with(text, at, "operator< ") || ends_with(text, at, "operator<< "))
		return text.data[at] == '<';
	return isalnum(before) || before == '_' || before == '>' || before == ')' ||
	       (text.data[at] == '<' && ends_with(text, at, "::"));
}

/* Where the bracket at `at` closes, or 0. */
static size_t closing(struct pp_bytes text, size_t at, const char *brackets)
{
	for (size_t depth = 0; at < text.size; at++) {
		if (text.data[at] == (uint8_t)brackets[0])
			depth++;
		else if (text.data[at] == (uint8_t)brackets[1] && !ends_with(text, at + 1, "->") &&
			 !--depth)
			return at;
	}
	return 0;
}

/* Empties the brackets that lie within `kept` others. */
static void elide(struct pp_buf *out, struct pp_bytes text, const char *brackets, size_t kept)
{
	size_t ends[NESTING_TRIED], depth = 0;
	bool balanced = true;

	out->size = 0;
	for (size_t at = 0; at < text.size; at++) {
		const bool opens = balanced && text.data[at] == (uint8_t)brackets[0] &&
				   opens_arguments(text, at);
		const size_t end = opens ? closing(text, at, brackets) : 0;

		balanced &= !opens || end;
		depth -= depth && ends[depth - 1] <= at;
		pp_buf_byte(out, text.data[at]);
		if (end && depth < kept) {
			ends[depth++] = end;
		} else if (end > at + 1 + strlen(ELLIPSIS)) {
			pp_buf_text(out, ELLIPSIS);
			at = end - 1;
		}
	}
}

static bool fits(const struct pp_buf *text, size_t width)
{
	return pp_text_width(pp_buf_view(text)) <= width;
}

static void drop_arguments(struct pp_buf *out, struct pp_bytes text, size_t width)
{
	struct pp_buf bare = { 0 };

	for (size_t kept = width ? NESTING_TRIED : 1; kept-- > 0;) {
		elide(out, text, "<>", kept);
		if (fits(out, width))
			return;
	}
	elide(&bare, pp_buf_view(out), "()", 0);
	pp_buf_free(out);
	*out = bare;
}

/* The longest end that begins at a scope and fits, or else the last. */
static struct pp_bytes drop_scopes(struct pp_bytes text, size_t width)
{
	struct pp_bytes rest = text;
	size_t depth = 0;

	for (size_t at = 1; at + 2 < text.size; at++) {
		depth += text.data[at - 1] == '<' || text.data[at - 1] == '(';
		depth -= depth && (text.data[at - 1] == '>' || text.data[at - 1] == ')');
		if (depth || at <= strlen(ELLIPSIS) || !ends_with(text, at + 2, "::"))
			continue;
		rest = (struct pp_bytes){ text.data + at + 2, text.size - at - 2 };
		if (rest.size + strlen(ELLIPSIS) <= width)
			break;
	}
	return rest;
}

static void cut(struct pp_buf *out, struct pp_bytes text, size_t width)
{
	const bool marked = pp_text_width(text) > width && width > strlen(ELLIPSIS);

	pp_buf_bytes(out, pp_clip(text, marked ? width - strlen(ELLIPSIS) : width));
	pp_buf_text(out, marked ? ELLIPSIS : "");
}

void pp_shorten(struct pp_buf *out, struct pp_bytes text, size_t width)
{
	struct pp_buf bare = { 0 };

	if (pp_text_width(text) > width) {
		drop_arguments(&bare, text, width);
		text = pp_buf_view(&bare);
	}
	if (pp_text_width(text) > width && width > 2 * strlen(ELLIPSIS)) {
		const struct pp_bytes rest = drop_scopes(text, width);

		pp_buf_text(out, rest.size < text.size ? ELLIPSIS : "");
		width -= rest.size < text.size ? strlen(ELLIPSIS) : 0;
		text = rest;
	}
	cut(out, text, width);
	pp_buf_free(&bare);
}

size_t pp_width_without_arguments(struct pp_bytes text)
{
	struct pp_buf bare = { 0 };

	drop_arguments(&bare, text, 0);

	const size_t width = pp_text_width(pp_buf_view(&bare));

	pp_buf_free(&bare);
	return width;
}
