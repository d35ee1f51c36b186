#include "cli/output.h"

#include "base/file.h"
#include "base/io/replacement.h"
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

void pp_protect_input(const char *path, const char *input)
{
	struct stat written, read;

	if (!input ||
	    (is_stdout(path) ? fstat(STDOUT_FILENO, &written) : stat(path, &written)) < 0 ||
	    !S_ISREG(written.st_mode) || pp_stat_input(input, &read) < 0)
		return;
	if (read.st_dev == written.st_dev && read.st_ino == written.st_ino)
		pp_usage_error("%s is both input and output; write to another file",
			       !is_stdout(path)      ? path
			       : !strcmp(input, "-") ? "stdin"
						     : input);
}

static struct pp_output open_output(const char *path, struct pp_operands inputs, int flags)
{
	signal(SIGXFSZ, SIG_IGN); /* ulimit -f is then reported, as a full disk is */
	if (!inputs.count)
		pp_protect_input(path, "-");
	for (size_t i = 0; i < inputs.count; i++)
		pp_protect_input(path, inputs.names[i]);

	const int fd =
		is_stdout(path)
			? STDOUT_FILENO
			: open(path, flags | O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);

	if (fd < 0)
		pp_die(PP_EXIT_FAILED, "%s: cannot create: %s", path, strerror(errno));
	return (struct pp_output){ path, fd };
}

struct pp_output pp_open_live_output(const char *path, struct pp_operands inputs)
{
	return open_output(path, inputs, O_TRUNC);
}

struct pp_output pp_open_output(const char *path, struct pp_operands inputs)
{
	struct pp_output output = open_output(path, inputs, 0);
	struct pp_error error;
	struct stat status;

	if (is_stdout(path) || fstat(output.fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    !status.st_size)
		return output;
	output.earlier = output.fd;
	output.fd = pp_replacement_open(path, &error);
	if (output.fd < 0)
		pp_die(PP_EXIT_FAILED, "%s: %s", path, error.text);
	return output;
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

static enum pp_exit close_in_place(struct pp_output output, int failure)
{
	struct stat written = { 0 };

	fstat(output.fd, &written);

	const bool emptied = failure && !output.shows_cut && !is_stdout(output.path) &&
			     S_ISREG(written.st_mode) && ftruncate(output.fd, 0) == 0;

	if (close(output.fd) < 0 && !failure)
		failure = errno;
	if (!failure || failure == EPIPE)
		return PP_EXIT_OK;

	const bool removed = !output.shows_cut && discard(output.path, &written);

	pp_say("%s: cannot write: %s; the output is incomplete%s",
	       is_stdout(output.path) ? "stdout" : output.path, strerror(failure),
	       removed   ? ", and has been removed"
	       : emptied ? ", and has been emptied"
			 : "");
	return PP_EXIT_FAILED;
}

enum pp_exit pp_close_output(struct pp_output output, int failure, bool has_result)
{
	if (!output.earlier)
		return close_in_place(output, failure);
	if (failure) {
		pp_say("%s: cannot write: %s; the file is as it was", output.path,
		       strerror(failure));
		close(output.fd);
		close(output.earlier);
		return PP_EXIT_FAILED;
	}
	if (has_result && pp_replacement_commit(output.fd, output.path, output.earlier) < 0)
		failure = errno;
	close(output.fd);
	return close_in_place((struct pp_output){ output.path, output.earlier, .shows_cut = true },
			      failure);
}

enum pp_exit pp_write_output(struct pp_output output, struct pp_buf *text, bool has_result)
{
	const int failure = pp_write_paged(output.fd, pp_buf_view(text));

	pp_buf_free(text);
	return pp_close_output(output, failure, has_result);
}

enum pp_exit pp_print(struct pp_buf *text)
{
	return pp_write_output((struct pp_output){ .fd = STDOUT_FILENO }, text, true);
}
