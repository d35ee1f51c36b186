#include "record/probe/match.h"

#include "base/parse.h"
#include "stream/function_name.h"

bool pp_symbol_is_mangled(const char *name)
{
	return pp_starts_with(name, "_Z") || pp_starts_with(name, "_R");
}

bool pp_symbol_is_clone(const char *name)
{
	return name[pp_name_stem_length(name)] == '.';
}

bool pp_symbol_is_fragment(const char *name)
{
	return strstr(name, ".part.") || strstr(name, ".cold");
}

bool pp_symbol_is_padding(const char *name)
{
	return pp_starts_with(name, "__pfx_") || pp_starts_with(name, "__cfi_");
}

char *pp_function_display(const char *name)
{
	return pp_name_stem(name, true);
}

bool pp_function_matches(const char *pattern, const char *name)
{
	return pp_name_matches(pattern, name, NULL);
}

bool pp_path_matches(const char *typed, const char *path)
{
	while (pp_starts_with(typed, "./"))
		typed += 2;

	const size_t length = strlen(typed), whole = path ? strlen(path) : 0;

	return length && length <= whole && !strcmp(path + whole - length, typed) &&
	       (length == whole || path[whole - length - 1] == '/');
}
