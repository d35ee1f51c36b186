#include "stream/function_name.h"

#include "base/parse.h"

#include <fnmatch.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

#define ANONYMOUS "(anonymous namespace)::"

size_t pp_name_stem_length(const char *name)
{
	static const char *const numbered[] = { ".constprop.", ".isra.",       ".part.",
						".lto_priv.",  ".llvm.",       ".__uniq.",
						".clone.",     ".specialized." };
	static const char *const plain[] = { ".cold", ".localalias", ".abi0" };
	const char *at = name;

	for (; *(at += strcspn(at, ".@")) == '.'; at++) {
		for (size_t i = 0; i < PP_COUNT(numbered); i++)
			if (pp_starts_with(at, numbered[i]))
				return (size_t)(at - name);
		for (size_t i = 0; i < PP_COUNT(plain); i++)
			if (pp_starts_with(at, plain[i]) && strchr(".@", at[strlen(plain[i])]))
				return (size_t)(at - name);
	}
	return (size_t)(at - name);
}

static bool is_mangled(const char *name)
{
	return pp_starts_with(name, "_Z") || pp_starts_with(name, "_R");
}

char *pp_name_stem(const char *name, bool with_parameters)
{
	const int options = with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0;
	char *bare = pp_strndup(name, pp_name_stem_length(name));
	char *plain =
		is_mangled(bare) ? cplus_demangle(bare, DMGL_AUTO | DMGL_ANSI | options) : NULL;

	if (plain)
		free(bare);
	return plain ? plain : bare;
}

size_t pp_name_length_before_parameters(const char *name)
{
	const char *at = strrchr(name, ')');

	/* Only qualifiers follow them. */
	if (!at || (at[1] && at[1] != ' ') || strpbrk(at, ":.>"))
		return strlen(name);
	for (int depth = 0; (depth += (*at == ')') - (*at == '(')) && at > name;)
		at--;

	const size_t length = (size_t)(at - name), word = strlen("operator");

	return !length || (length >= word && pp_starts_with(at - word, "operator()") && !at[2])
		       ? strlen(name)
		       : length;
}

/* The text after the bracket that closes the one at `at`. */
static const char *skip_brackets(const char *at)
{
	for (int depth = 0; *at;) {
		depth += (*at == '<') - (*at == '>' && at[-1] != '-');
		at++;
		if (!depth)
			break;
	}
	return at;
}

/* Drops what people leave out or spell in different ways. */
static void simplify(struct pp_buf *out, const char *at, bool keep_arguments)
{
	if (*at == '<') { /* Rust's <Type as Trait>::method */
		const char *end = skip_brackets(at), *trait = strstr(at, " as ");
		char *type = pp_strndup(
			at + 1, (size_t)((trait && trait < end ? trait : PP_MAX(end - 1, at + 1)) -
					 at - 1));

		simplify(out, type, keep_arguments);
		free(type);
		at = end;
	}
	for (bool in_parameters = false; *at;) {
		if (pp_starts_with(at, ANONYMOUS)) {
			at += strlen(ANONYMOUS);
		} else if (pp_starts_with(at, "[abi:")) {
			at = strchr(at, ']') ? strchr(at, ']') + 1 : "";
		} else if (pp_starts_with(at, "operator<")) {
			const size_t length =
				strlen("operator") + strspn(at + strlen("operator"), "<=>");

			pp_buf_add(out, at, length);
			at += length;
		} else if (in_parameters && pp_starts_with(at, "const")) {
			at += strlen("const");
		} else if (!keep_arguments && (*at == '<' || pp_starts_with(at, "::<"))) {
			at = skip_brackets(strchr(at, '<'));
		} else {
			in_parameters |= *at == '(';
			pp_buf_fill(out, *at, *at != ' ');
			at++;
		}
	}
}

static bool has_parameters(const char *pattern)
{
	const char *call = strstr(pattern, "operator()");

	if (!call && pp_name_length_before_parameters(pattern) == strlen(pattern))
		return false;
	return strchr(call ? call + strlen("operator()") : pattern, '(');
}

static bool ends_with_match(const char *pattern, const char *name, bool is_glob)
{
	const bool anchored = pp_starts_with(pattern, "::");

	for (pattern += anchored ? 2 : 0;; name += 2) {
		if (!strcmp(pattern, name) || (is_glob && fnmatch(pattern, name, 0) == 0))
			return true;

		const char *scope = strstr(name, "::");

		if (anchored || !scope || memchr(name, '(', (size_t)(scope - name)) ||
		    memchr(name, '<', (size_t)(scope - name)))
			return false;
		name = scope;
	}
}

static bool matches_one(const char *pattern, const char *name)
{
	if (!strcmp(pattern, name))
		return true;

	const bool parameters = has_parameters(pattern),
		   arguments = strchr(pattern + (*pattern == '<'), '<') &&
			       !strstr(pattern, "operator<");
	char *plain = pp_name_stem(name, parameters);
	struct pp_buf typed = { 0 }, actual = { 0 };

	if (!parameters)
		plain[pp_name_length_before_parameters(plain)] = '\0';
	simplify(&typed, pattern, arguments);
	simplify(&actual, plain, arguments);

	const bool matches = ends_with_match(pp_buf_c_string(&typed), pp_buf_c_string(&actual),
					     !parameters && !strstr(pattern, "operator*"));

	pp_buf_free(&typed);
	pp_buf_free(&actual);
	free(plain);
	return matches;
}

static bool matches_part(const char *pattern, const char *name, size_t length)
{
	char *part = pp_strndup(name, length);
	const bool matches = matches_one(pattern, part);

	free(part);
	return matches;
}

bool pp_name_matches(const char *pattern, const char *name, const char *linkage)
{
	const char *stamp = strrchr(name, '_');

	if (!linkage || !*linkage)
		linkage = name;
	if (!strcmp(pattern, name) || !strcmp(pattern, linkage))
		return true;
	if (strstr(name, "@plt"))
		return strchr(pattern, '@') && fnmatch(pattern, name, 0) == 0;
	if (pp_starts_with(linkage, "caml") && stamp &&
	    !stamp[1 + strspn(stamp + 1, "0123456789")] &&
	    matches_part(pattern, name, (size_t)(stamp - name)))
		return true;
	for (const char *end; (end = strstr(name, PP_NAME_OR)); name = end + strlen(PP_NAME_OR))
		if (matches_part(pattern, name, (size_t)(end - name)))
			return true;
	return matches_one(pattern, name) ||
	       (linkage != name && is_mangled(linkage) && has_parameters(pattern) &&
		matches_one(pattern, linkage));
}
