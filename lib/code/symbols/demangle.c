#include "code/symbols/demangle.h"

#include "base/alloc.h"

#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

char *pp_demangle(const char *name)
{
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return NULL;

	const char *stub = name + strcspn(name, "@");
	char *bare = pp_strndup(name, (size_t)(stub - name));
	char *plain = cplus_demangle(bare, DMGL_AUTO | DMGL_ANSI);
	/* The demangler drops the suffixes of clones, but a cold part is not the function. */
	char *whole = plain ? pp_format("%s%s%s", plain, strstr(bare, ".cold") ? ".cold" : "", stub)
			    : NULL;

	free(bare);
	free(plain);
	return whole;
}
