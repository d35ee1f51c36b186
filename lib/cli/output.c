#include "cli/output.h"

#include "cli/pager.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_stdout(const char *path)
{
	return !path || !strcmp(path, "-");
}

static bool is_among(const char *path, struct pp_operands inputs)
{
	struct stat output, input;

	if (stat(path, &output) < 0 || !S_ISREG(output.st_mode))
		return false;
	for (size_t i = 0; i < PP_MAX(inputs.count, 1); i++) {
		const bool from_stdin = !inputs.count || !strcmp(inputs.names[i], "-");

		if ((from_stdin ? fstat(STDIN_FILENO, &input) : stat(inputs.names[i], &input)) ==
			    0 &&
		    input.st_dev == output.st_dev && input.st_ino == output.st_ino)
			return true;
	}
	return false;
}

int pp_open_output(const char *path, struct pp_operands inputs)
{
	signal(SIGXFSZ, SIG_IGN); /* ulimit -f is then reported, as a full disk is */
	if (is_stdout(path))
		return STDOUT_FILENO;
	if (is_among(path, inputs))
		pp_usage_error("%s is both input and output; write to another file", path);

	const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666);

	if (fd < 0)
		pp_die(PP_EXIT_FAILED, "%s: cannot create: %s", path, strerror(errno));
	return fd;
}

struct pp_write_options pp_output_resolve(const struct pp_output_options *options, int fd)
{
	struct pp_write_options resolved = { .compress = options->compress,
					     .fields = options->fields };

	if (options->format != PP_OUTPUT_AUTOMATIC)
		resolved.format = (enum pp_output_format)options->format;
	else if (isatty(fd) && !options->compress)
		resolved.format = PP_OUTPUT_TEXT;
	if (isatty(fd) && (resolved.compress || resolved.format == PP_OUTPUT_BINARY))
		pp_usage_error(
			"binary data does not belong on a terminal; redirect it, or give -o FILE");
	return resolved;
}

bool pp_defers_notes(int fd, const struct pp_write_options *options)
{
	struct stat status;

	return options->format == PP_OUTPUT_BINARY && isatty(STDERR_FILENO) &&
	       fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

void pp_say_stream_notes(const struct pp_notes *all, const struct pp_notes *own)
{
	pp_say_notes(isatty(STDERR_FILENO) ? all : own);
}

bool pp_output_is_unread(int fd)
{
	struct pollfd output = { .fd = fd };

	return poll(&output, 1, 0) > 0 && output.revents & POLLERR;
}

/* Only the regular file that was written: never a device, or a link such as /dev/stdout. */
static bool discard(const char *path, const struct stat *written)
{
	struct stat named;

	if (is_stdout(path) || !S_ISREG(written->st_mode) || lstat(path, &named) < 0 ||
	    named.st_dev != written->st_dev || named.st_ino != written->st_ino)
		return false;
	return unlink(path) == 0;
}

static enum pp_exit close_output(const char *path, int fd, int failure, bool shows_cut)
{
	struct stat written = { 0 };

	fstat(fd, &written);

	const bool emptied = failure && !shows_cut && !is_stdout(path) &&
			     S_ISREG(written.st_mode) && ftruncate(fd, 0) == 0;

	if (close(fd) < 0 && !failure)
		failure = errno;
	if (!failure || failure == EPIPE)
		return PP_EXIT_OK;

	const bool removed = !shows_cut && discard(path, &written);

	pp_say("%s: cannot write: %s; the output is incomplete%s",
	       is_stdout(path) ? "stdout" : path, strerror(failure),
	       removed   ? ", and has been removed"
	       : emptied ? ", and has been emptied"
			 : "");
	return PP_EXIT_FAILED;
}

enum pp_exit pp_close_output(const char *path, int fd, int failure)
{
	return close_output(path, fd, failure, false);
}

enum pp_exit pp_close_stream(const char *path, int fd, enum pp_output_format format, int failure)
{
	return close_output(path, fd, failure, format != PP_OUTPUT_TEXT);
}

enum pp_exit pp_write_output(const char *path, int fd, struct pp_buf *text)
{
	const int failure = pp_write_paged(fd, pp_buf_view(text));

	pp_buf_free(text);
	return pp_close_output(path, fd, failure);
}
