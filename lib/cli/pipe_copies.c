#include "cli/pipe_copies.h"

#include "base/file.h"
#include "base/io/source.h"
#include "cli/message.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

void pp_pipe_copies_free(struct pp_pipe_copies *copies)
{
	for (size_t i = 0; i < copies->fds.count; i++)
		if (copies->fds.items[i])
			close(copies->fds.items[i]);
	PP_VEC_FREE(&copies->fds);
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
	struct stat status;

	if (pp_stat_input(path, &status) < 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
		return 0;
	if (!strcmp(path, "-"))
		return copy_to_file(STDIN_FILENO, option);

	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return 0;

	const int copy = copy_to_file(fd, option);

	close(fd);
	return copy;
}

void pp_pipe_copies_make(struct pp_pipe_copies *copies, struct pp_operands files,
			 const char *option)
{
	if (copies->fds.count)
		return;
	copies->stdin_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
	for (size_t i = 0; i < PP_MAX(files.count, 1); i++)
		PP_VEC_PUSH(&copies->fds, copy_if_pipe(files.count ? files.names[i] : "-", option));
}

struct pp_reader *pp_pipe_copies_open(const struct pp_pipe_copies *copies, size_t index,
				      const char *path, struct pp_defs *defs,
				      const struct pp_read_options *options)
{
	const bool filled = index < copies->fds.count;

	if (filled && copies->fds.items[index]) {
		lseek(copies->fds.items[index], 0, SEEK_SET);
		return pp_reader_open_fd(copies->fds.items[index], defs, options);
	}
	if (filled && !strcmp(path, "-"))
		lseek(STDIN_FILENO, copies->stdin_start, SEEK_SET);
	return pp_reader_open(path, defs, options);
}
