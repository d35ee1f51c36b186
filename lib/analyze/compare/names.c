#include "analyze/compare/names.h"

#include "base/buf.h"
#include "base/parse.h"
#include "stream/function_name.h"

char *pp_name_without_clone(const char *name)
{
	const size_t length = pp_name_stem_length(name);

	/* A PLT stub is not the function that it leads to. */
	return pp_strndup(name, strstr(name, "@plt") ? SIZE_MAX : length);
}

char *pp_name_unqualified(const char *name)
{
	char *stem = strstr(name, "@plt") ? pp_strdup(name) : pp_name_stem(name, false);
	const char *end = stem + pp_name_length_before_parameters(stem);
	struct pp_buf last = { 0 };
	size_t depth = 0;

	for (const char *at = stem; at < end; at++) {
		if (!depth && !last.size && pp_starts_with(at, "operator")) {
			pp_buf_add(&last, at, (size_t)(end - at));
			break;
		}
		depth += *at == '<';
		if (!depth && *at == ':' && at[1] != ':')
			last.size = at[1] == '<' ? last.size : 0;
		else if (!depth && *at != ':')
			pp_buf_byte(&last, (uint8_t)*at);
		depth -= depth && *at == '>';
	}

	char *unqualified = pp_strdup(last.size ? pp_buf_c_string(&last) : stem);

	pp_buf_free(&last);
	free(stem);
	return unqualified;
}
