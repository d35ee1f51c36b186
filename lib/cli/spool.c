#include "cli/spool.h"

#include "base/file.h"
#include "base/io/source.h"
#include "cli/message.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

void pp_spool_free(struct pp_spool *spool)
{
	for (size_t i = 0; i < spool->copies.count; i++)
		if (spool->copies.items[i])
			close(spool->copies.items[i]);
	PP_VEC_FREE(&spool->copies);
}

static int copy_to_file(int fd, const char *option)
{
	struct pp_error error;
	struct pp_source source;
	const int copy = pp_open_temporary(&error);

	if (copy < 0)
		pp_die(PP_EXIT_FAILED, "%s: %s", option, error.text);
	pp_source_init(&source, fd, NULL);
	for (struct pp_bytes bytes; (bytes = pp_source_peek(&source, 1)).size;) {
		if (pp_write_all(copy, bytes) < 0 && pp_fail_temporary(&error) < 0)
			pp_die(PP_EXIT_FAILED, "%s: %s", option, error.text);
		pp_source_skip(&source, bytes.size);
	}
	if (pp_failed(&source.error))
		pp_die(PP_EXIT_FAILED, "%s: %s", option, source.error.text);
	pp_source_deinit(&source);
	return copy;
}

/* Returns 0 for an input that can be read twice, or not even once. */
static int copy_if_pipe(const char *path, const char *option)
{
	const bool is_stdin = !strcmp(path, "-");
	struct stat status;

	if ((is_stdin ? fstat(STDIN_FILENO, &status) : stat(path, &status)) < 0 ||
	    S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
		return 0;
	if (is_stdin)
		return copy_to_file(STDIN_FILENO, option);

	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return 0;

	const int copy = copy_to_file(fd, option);

	close(fd);
	return copy;
}

void pp_spool_fill(struct pp_spool *spool, struct pp_operands files, const char *option)
{
	if (spool->copies.count)
		return;
	spool->stdin_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
	for (size_t i = 0; i < PP_MAX(files.count, 1); i++)
		PP_VEC_PUSH(&spool->copies,
			    copy_if_pipe(files.count ? files.names[i] : "-", option));
}

struct pp_reader *pp_spool_open(const struct pp_spool *spool, size_t index, const char *path,
				struct pp_defs *defs, const struct pp_read_options *options)
{
	const bool filled = index < spool->copies.count;

	if (filled && spool->copies.items[index]) {
		lseek(spool->copies.items[index], 0, SEEK_SET);
		return pp_reader_open_fd(spool->copies.items[index], defs, options);
	}
	if (filled && !strcmp(path, "-"))
		lseek(STDIN_FILENO, spool->stdin_start, SEEK_SET);
	return pp_reader_open(path, defs, options);
}
