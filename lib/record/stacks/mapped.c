#include "record/stacks/mapped.h"

#include "base/file.h"

#include <inttypes.h>

/* A line reads "55d0c000-55d0d000 r-xp 00002000 fe:01 1234   /usr/bin/cat". */
bool pp_next_mapped_file(char **rest, struct pp_mapped_file *mapped)
{
	for (char *line; (line = strsep(rest, "\n"));) {
		mapped->start = strtoull(line, &line, 16);
		mapped->end = strtoull(line + (*line == '-'), &line, 16);
		mapped->path = strchr(line, '/');
		if (!mapped->path || strlen(line) <= strlen(" r-xp") || line[3] != 'x')
			continue;
		mapped->offset = strtoull(line + strlen(" r-xp"), NULL, 16);
		return true;
	}
	return false;
}

/* Frees `path`. */
static int open_ordinary(char *path)
{
	const int fd = pp_is_special_file(path) ? -1 : pp_open_regular(path);

	free(path);
	return fd;
}

int pp_open_mapped_file(int32_t tid, const struct pp_mapped_file *mapped)
{
	const int fd = open_ordinary(pp_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
					       mapped->start, mapped->end));

	return fd >= 0 ? fd : open_ordinary(pp_format("/proc/%d/root%s", tid, mapped->path));
}
