#include "record/probe/match.h"

#include "base/parse.h"

#include <fnmatch.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

#define ANONYMOUS "(anonymous namespace)::"

static size_t length_without_suffix(const char *name)
{
	static const char *const suffixes[] = {
		".constprop.", ".isra.", ".part.",   ".cold",         ".lto_priv.",
		".localalias", ".llvm.", ".__uniq.", ".specialized.", "@"
	};
	size_t length = strlen(name);

	for (size_t i = 0; i < PP_COUNT(suffixes); i++) {
		const char *suffix = strstr(name, suffixes[i]);

		if (suffix)
			length = PP_MIN(length, (size_t)(suffix - name));
	}
	return length;
}

bool pp_symbol_is_mangled(const char *name)
{
	return pp_starts_with(name, "_Z") || pp_starts_with(name, "_R");
}

bool pp_symbol_is_clone(const char *name)
{
	return name[length_without_suffix(name)] == '.';
}

bool pp_symbol_is_fragment(const char *name)
{
	return strstr(name, ".part.") || strstr(name, ".cold");
}

static char *demangle(const char *name, int options)
{
	char *bare = pp_strndup(name, length_without_suffix(name));
	char *plain = pp_symbol_is_mangled(bare)
			      ? cplus_demangle(bare, DMGL_AUTO | DMGL_ANSI | options)
			      : NULL;

	if (plain)
		free(bare);
	return plain ? plain : bare;
}

char *pp_function_display(const char *name)
{
	return demangle(name, DMGL_PARAMS | DMGL_RET_DROP);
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

bool pp_function_matches(const char *pattern, const char *name)
{
	if (!strcmp(pattern, name))
		return true;

	const bool parameters = has_parameters(pattern),
		   arguments = strchr(pattern + (*pattern == '<'), '<') &&
			       !strstr(pattern, "operator<");
	char *plain = demangle(name, parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0);
	struct pp_buf typed = { 0 }, actual = { 0 };

	simplify(&typed, pattern, arguments);
	simplify(&actual, plain, arguments);

	const bool matches = ends_with_match(pp_buf_c_string(&typed), pp_buf_c_string(&actual),
					     !parameters && !strstr(pattern, "operator*"));

	pp_buf_free(&typed);
	pp_buf_free(&actual);
	free(plain);
	return matches;
}

bool pp_path_matches(const char *typed, const char *path)
{
	while (pp_starts_with(typed, "./"))
		typed += 2;

	const size_t length = strlen(typed), whole = path ? strlen(path) : 0;

	return length && length <= whole && !strcmp(path + whole - length, typed) &&
	       (length == whole || path[whole - length - 1] == '/');
}
