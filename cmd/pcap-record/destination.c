#include "destination.h"

#include "embedding.h"

#include "base/io/spool.h"
#include "record/capture/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	SPOOL_MEMORY = 16 << 20
};

static int open_file(const char *path, bool *created)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC | O_NOCTTY, 0600);

	*created = fd >= 0;
	if (fd < 0 && errno == EEXIST)
		fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		pp_die(PP_EXIT_FAILED, "%s: cannot create: %s", path, strerror(errno));
	return fd;
}

void destination_open(struct destination *destination, const struct pp_output_options *options,
		      char *const *argv)
{
	const char *path = options->path;
	const bool is_stdout = !path || !strcmp(path, "-");

	*destination = (struct destination){ .path = path,
					     .is_stdout = is_stdout,
					     .quiet = options->quiet };
	destination->fd = is_stdout ? STDOUT_FILENO : open_file(path, &destination->created);
	destination->format = pp_output_resolve(options, destination->fd);
	pp_defs_init(&destination->defs);
	pp_reset_init(&destination->reset, &destination->defs);
	pp_machine_describe(&destination->meta, argv);
}

void destination_deinit(struct destination *destination)
{
	pp_meta_free(&destination->meta);
	pp_notes_free(&destination->notes);
	pp_reset_deinit(&destination->reset);
	pp_defs_deinit(&destination->defs);
}

void destination_abandon(struct destination *destination)
{
	if (destination->created)
		unlink(destination->path);
}

static int empty_file(int fd)
{
	struct stat status;

	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	    (ftruncate(fd, 0) < 0 || (fchmod(fd, 0600) < 0 && errno != EPERM)))
		return errno;
	return 0;
}

static bool may_stall(int fd)
{
	struct stat status;

	return fstat(fd, &status) < 0 || !S_ISREG(status.st_mode);
}

void destination_begin(struct destination *destination)
{
	static const struct pp_write_options plain = { PP_OUTPUT_BINARY };
	int fd = destination->fd;

	if (!destination->is_stdout)
		destination->write_failure = empty_file(destination->fd);
	if (destination->embed) {
		destination->embedding =
			embedding_start(fd, &destination->format, destination->embed);
		fd = embedding_fd(destination->embedding);
	}
	if (destination->absorbs_stalls && may_stall(fd))
		destination->spool = pp_spool_create(fd, SPOOL_MEMORY);
	destination->writer = pp_writer_create(
		destination->spool ? pp_spool_fd(destination->spool) : fd, &destination->defs,
		destination->embed ? &plain : &destination->format);
	destination_put(destination,
			&(struct pp_item){ .type = PP_ITEM_HEADER, .meta = &destination->meta });
}

void destination_put(struct destination *destination, const struct pp_item *item)
{
	if (!destination->write_failure)
		destination->write_failure = pp_writer_put(destination->writer, item);
	if (item->type == PP_ITEM_NOTE)
		pp_notes_add(&destination->notes, &item->note);
	if (item->type == PP_ITEM_RESET)
		pp_reset_complete(&destination->reset, &destination->defs);
}

bool destination_takes_more(struct destination *destination)
{
	if (!destination->write_failure && pp_output_is_unread(destination->fd))
		destination->write_failure = EPIPE;
	return !destination->write_failure;
}

bool destination_finish(struct destination *destination, const struct pp_error *error,
			const char *summary)
{
	char *verdict = pp_failed(error) ? pp_format("%s: %s", pp_tool_name(), error->text) : NULL;
	uint64_t size;

	destination_put(destination, &(struct pp_item){ .type = PP_ITEM_END, .failure = verdict });
	free(verdict);

	int failure = pp_writer_close(destination->writer, &size);
	const int undelivered = destination->spool ? pp_spool_close(destination->spool) : 0;

	if (undelivered || destination->write_failure)
		failure = undelivered ? undelivered : destination->write_failure;
	if (destination->embedding) {
		const int unwritten =
			embedding_finish(destination->embedding, &destination->notes, &size);

		failure = unwritten ? unwritten : failure;
	}

	if (pp_failed(error))
		pp_say("%s", error->text);
	if (!failure && !destination->quiet &&
	    !pp_defers_notes(destination->fd, &destination->format))
		pp_say_notes(&destination->notes);
	if (!failure && !destination->quiet)
		pp_say("%s, %.3f MB", summary, (double)size / 1e6);
	return pp_close_output((struct pp_output){ destination->path, destination->fd,
						   .shows_cut = destination->format.format !=
								PP_OUTPUT_TEXT },
			       failure, true) == PP_EXIT_OK &&
	       !pp_failed(error);
}
