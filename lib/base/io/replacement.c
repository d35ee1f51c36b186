#include "base/io/replacement.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

int pp_replacement_open(const char *path, struct pp_error *error)
{
	char *copy = pp_strdup(path);
	const int fd = open(dirname(copy), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	free(copy);
	return fd >= 0 ? fd : pp_open_temporary(error);
}

/* Not a link or a file with other names, which would be parted, nor one that would change hands. */
static bool rename_over(int replacement, const char *path)
{
	char *from = pp_format("/proc/self/fd/%d", replacement);
	char *beside = pp_format("%s.%d~", path, getpid());
	struct stat old;
	bool done = false;

	if (lstat(path, &old) == 0 && S_ISREG(old.st_mode) && old.st_nlink == 1 &&
	    fchown(replacement, old.st_uid, old.st_gid) == 0 &&
	    fchmod(replacement, old.st_mode & ACCESSPERMS) == 0 &&
	    linkat(AT_FDCWD, from, AT_FDCWD, beside, AT_SYMLINK_FOLLOW) == 0) {
		done = rename(beside, path) == 0;
		if (!done)
			unlink(beside);
	}
	free(beside);
	free(from);
	return done;
}

/* The room is taken first, so that a full disk is met before any harm is done. */
static int copy_over(int replacement, int original)
{
	const off_t size = lseek(replacement, 0, SEEK_END);

	if (size > 0 && fallocate(original, FALLOC_FL_KEEP_SIZE, 0, size) < 0 &&
	    errno != EOPNOTSUPP)
		return -1;
	for (off_t at = 0; at < size;)
		if (sendfile(original, replacement, &at, (size_t)(size - at)) <= 0)
			return -1;
	return ftruncate(original, size);
}

int pp_replacement_commit(int replacement, const char *path, int original)
{
	return rename_over(replacement, path) ? 0 : copy_over(replacement, original);
}
