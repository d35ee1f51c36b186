#include "base/file.h"

#include "base/parse.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

int pp_write_all(int fd, struct pp_bytes bytes)
{
	for (size_t done = 0; done < bytes.size;) {
		const ssize_t size = write(fd, bytes.data + done, bytes.size - done);

		if (size >= 0)
			done += (size_t)size;
		else if (errno == EAGAIN) /* whoever shares the pipe has made it non-blocking */
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return -1;
	}
	return 0;
}

int pp_write_at(int fd, struct pp_bytes bytes, uint64_t offset)
{
	for (size_t done = 0; done < bytes.size;) {
		const ssize_t size =
			pwrite(fd, bytes.data + done, bytes.size - done, (off_t)(offset + done));

		if (size >= 0)
			done += (size_t)size;
		else if (errno != EINTR)
			return -1;
	}
	return 0;
}

int pp_read_into(int fd, uint8_t *room, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		const ssize_t got = pread(fd, room + done, size - done, (off_t)(offset + done));

		if (got == 0)
			errno = ENODATA;
		if (got > 0)
			done += (size_t)got;
		else if (errno != EINTR)
			return -1;
	}
	return 0;
}

int pp_read_at(int fd, struct pp_buf *out, size_t size, uint64_t offset)
{
	if (pp_read_into(fd, pp_buf_room(out, size), size, offset) < 0)
		return -1;
	out->size += size;
	return 0;
}

int pp_open_regular(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = EINVAL;
		return -1;
	}
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

void *pp_map_file(const char *path, struct stat *status)
{
	const int fd = pp_open_regular(path);
	void *bytes = fd < 0 || fstat(fd, status) < 0
			      ? MAP_FAILED
			      : mmap(NULL, (size_t)status->st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (fd >= 0)
		close(fd);
	return bytes == MAP_FAILED ? NULL : bytes;
}

int pp_stat_input(const char *path, struct stat *status)
{
	return strcmp(path, "-") != 0 ? stat(path, status) : fstat(STDIN_FILENO, status);
}

bool pp_is_pipe(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

int pp_read_file(const char *path, struct pp_buf *out)
{
	enum {
		STEP = 64 << 10
	};
	const int fd = pp_open_regular(path);
	ssize_t got;

	if (fd < 0)
		return -1;
	while ((got = read(fd, pp_buf_room(out, STEP), STEP)) > 0)
		out->size += (size_t)got;

	const int cause = errno;

	close(fd);
	errno = cause;
	return got < 0 ? -1 : 0;
}

int64_t pp_read_number(const char *path, int64_t fallback)
{
	struct pp_buf text = { 0 };
	int64_t value = fallback;

	if (pp_read_file(path, &text) == 0) {
		text.size = strcspn(pp_buf_c_string(&text), "\n");
		if (!pp_parse_i64(pp_buf_c_string(&text), &value))
			value = fallback;
	}
	pp_buf_free(&text);
	return value;
}

static const char *temporary_directory(void)
{
	const char *directory = getenv("TMPDIR");

	return directory && *directory ? directory : "/tmp";
}

int pp_fail_temporary(struct pp_error *error)
{
	return pp_fail(
		error,
		"cannot write a temporary file in %s: %s; set TMPDIR to a directory with room",
		temporary_directory(), strerror(errno));
}

int pp_open_temporary(struct pp_error *error)
{
	char *path = pp_format("%s/perfpipe-XXXXXX", temporary_directory());
	const int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		pp_fail_temporary(error);
	else
		unlink(path);
	free(path);
	return fd;
}

const char *pp_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

bool pp_is_special_file(const char *path)
{
	struct statfs system;
	struct stat status;

	if (stat(path, &status) < 0)
		return false;
	if (!S_ISREG(status.st_mode))
		return !S_ISDIR(status.st_mode);
	return statfs(path, &system) == 0 &&
	       (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
		system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC);
}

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
