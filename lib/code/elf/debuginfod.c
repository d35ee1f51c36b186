#include "code/elf/debuginfod.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

typedef void *begin_function(void);
typedef int find_function(void *client, const unsigned char *build_id, int size, char **path);
typedef void end_function(void *client);

/* Linking the library would load curl and TLS at every start, which outlasts most runs. */
char *pp_debuginfod_fetch(struct pp_bytes build_id, bool debug)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	void *library = servers && servers[0]
				? dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE)
				: NULL;

	if (!library)
		return NULL;

	begin_function *begin = (begin_function *)dlsym(library, "debuginfod_begin");
	find_function *find = (find_function *)dlsym(library, debug ? "debuginfod_find_debuginfo"
								    : "debuginfod_find_executable");
	end_function *end = (end_function *)dlsym(library, "debuginfod_end");
	void *client = begin && find && end ? begin() : NULL;
	char *path = NULL;

	if (client) {
		const int fd = find(client, build_id.data, (int)build_id.size, &path);

		if (fd >= 0)
			close(fd);
		end(client);
	}
	dlclose(library);
	return path;
}
