#include "code/symbols/demangle.h"

#include "base/buf.h"
#include "base/parse.h"

#include <ctype.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

/* Modules are joined by "__", "." or "$", by the compiler's version, and $2b is a plus sign. */
static char *demangle_ocaml(const char *at)
{
	struct pp_buf out = { 0 };

	while (*at) {
		const bool escape = at[0] == '$' && isxdigit((unsigned char)at[1]) &&
				    isxdigit((unsigned char)at[2]);
		const unsigned long code =
			escape ? strtoul((char[]){ at[1], at[2], 0 }, NULL, 16) : 0;

		if (code < 0x80 && ispunct((int)code)) {
			pp_buf_byte(&out, (uint8_t)code);
			at += 3;
		} else if (pp_starts_with(at, "__")) {
			pp_buf_byte(&out, '.');
			at += 2;
		} else {
			pp_buf_byte(&out, *at == '$' ? '.' : (uint8_t)*at);
			at++;
		}
	}
	pp_buf_c_string(&out);
	return (char *)out.data;
}

/* A function in C may be called camlRun. */
static bool is_ocaml(const char *name)
{
	return pp_starts_with(name, "caml") && isupper((unsigned char)name[4]) &&
	       (strstr(name, "__") || strpbrk(name, ".$"));
}

char *pp_demangle(const char *name, bool parameters)
{
	const bool ocaml = is_ocaml(name);

	if (!ocaml && (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R' && name[1] != 'D')))
		return NULL;

	const char *stub = name + strcspn(name, "@");
	const bool whole_name = !ocaml && (parameters || name[1] == 'D');
	char *bare = pp_strndup(name, whole_name ? strcspn(name, ".@") : (size_t)(stub - name));
	char *plain =
		ocaml ? demangle_ocaml(bare + strlen("caml"))
		: name[1] == 'D'
			? dlang_demangle(bare, DMGL_DLANG)
			: cplus_demangle(bare,
					 DMGL_AUTO | DMGL_ANSI |
						 (parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0));
	/* The suffixes of clones are dropped, but a cold part is not the function. */
	const char *cold = !ocaml && strstr(name, ".cold") ? ".cold" : "";
	char *whole = plain && (*cold || *stub) ? pp_format("%s%s%s", plain, cold, stub) : NULL;

	free(bare);
	if (!whole)
		return plain;
	free(plain);
	return whole;
}
