#include "base/program.h"

#include "base/alloc.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *pp_find_program(const char *name)
{
	if (strchr(name, '/'))
		return pp_strdup(name);

	const char *variable = getenv("PATH");
	char *directories = pp_strdup(variable ? variable : "/bin:/usr/bin"), *found = NULL;
	bool executable = false;

	for (char *rest = directories, *directory;
	     !executable && (directory = strsep(&rest, ":"));) {
		char *path = pp_format("%s/%s", directory[0] ? directory : ".", name);
		struct stat status;
		const bool exists = name[0] && stat(path, &status) == 0;

		executable = exists && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
		if (executable || (exists && !found)) {
			free(found);
			found = path;
		} else {
			free(path);
		}
	}
	free(directories);
	return found;
}
