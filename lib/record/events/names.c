#include "record/events/names.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

void pp_names_free(struct pp_names *names)
{
	for (size_t i = 0; i < names->list.count; i++)
		free(names->list.items[i]);
	PP_VEC_FREE(&names->list);
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void pp_names_sort(struct pp_names *names)
{
	size_t kept = 0;

	PP_VEC_SORT(&names->list, by_text);
	for (size_t i = 0; i < names->list.count; i++) {
		if (kept && !strcmp(names->list.items[i], names->list.items[kept - 1]))
			free(names->list.items[i]);
		else
			names->list.items[kept++] = names->list.items[i];
	}
	names->list.count = kept;
}

struct pp_names pp_names_in(int at, const char *path, const char *glob)
{
	const int fd = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	struct pp_names names = { 0 };

	if (!directory) {
		if (fd >= 0)
			close(fd);
		return names;
	}
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_name[0] != '.' && fnmatch(glob, entry->d_name, 0) == 0)
			PP_VEC_PUSH(&names.list, pp_strdup(entry->d_name));
	closedir(directory);
	pp_names_sort(&names);
	return names;
}
