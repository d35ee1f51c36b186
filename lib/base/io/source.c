#include "base/io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum {
	READ_SIZE = 256 << 10
};

struct pp_unzstd {
	ZSTD_DStream *stream;
	struct pp_buf packed;
	size_t used;
	bool inside_frame;
};

void pp_source_init(struct pp_source *source, int fd, const volatile sig_atomic_t *interrupt)
{
	struct stat status;

	*source = (struct pp_source){
		.fd = fd,
		.regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode),
		.interrupt = interrupt,
	};
	pp_buf_room(&source->window, READ_SIZE);
}

void pp_source_deinit(struct pp_source *source)
{
	if (source->unzstd) {
		ZSTD_freeDStream(source->unzstd->stream);
		pp_buf_free(&source->unzstd->packed);
		free(source->unzstd);
		source->unzstd = NULL;
	}
	pp_buf_free(&source->window);
	if (source->owns_fd)
		close(source->fd);
	source->owns_fd = false;
}

void pp_source_decompress(struct pp_source *source)
{
	struct pp_unzstd *unzstd = pp_alloc(1, sizeof(*unzstd));

	unzstd->stream = ZSTD_createDStream();
	if (!unzstd->stream)
		pp_out_of_memory();
	pp_buf_bytes(&unzstd->packed, pp_source_peek(source, 0));
	source->unzstd = unzstd;
	source->window.size = source->start = 0;
	source->offset = 0;
	source->ended = false;
}

void pp_source_seek(struct pp_source *source, uint64_t offset)
{
	source->window.size = source->start = 0;
	source->offset = offset;
	source->ended = lseek(source->fd, (off_t)offset, SEEK_SET) < 0;
	if (source->ended)
		pp_error_set_errno(&source->error, "cannot seek");
}

void pp_source_switch(struct pp_source *source, int fd, uint64_t offset)
{
	const int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	/* What came through a pipe is still all to be used. */
	const volatile sig_atomic_t *interrupt = source->regular ? source->interrupt : NULL;

	pp_source_deinit(source);
	pp_source_init(source, own, interrupt);
	source->owns_fd = own >= 0;
	pp_source_seek(source, offset);
}

bool pp_source_would_block(const struct pp_source *source)
{
	struct pollfd input = { .fd = source->fd, .events = POLLIN };

	return !source->regular && !source->ended && poll(&input, 1, 0) == 0;
}

/* Appends one read's worth to `out`. False at the end of the input. */
static bool read_some(struct pp_source *source, struct pp_buf *out)
{
	for (;;) {
		if (source->regular && source->interrupt && *source->interrupt) {
			pp_error_set(&source->error, "interrupted");
			return false;
		}

		const ssize_t size = read(source->fd, pp_buf_room(out, READ_SIZE), READ_SIZE);

		if (size >= 0) {
			out->size += (size_t)size;
			source->bytes_read += (size_t)size;
			return size > 0;
		}
		if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = source->fd, .events = POLLIN }, 1, -1);
		} else if (errno != EINTR) {
			pp_error_set_errno(&source->error, "cannot read");
			return false;
		}
	}
}

static bool decompress_some(struct pp_source *source)
{
	struct pp_unzstd *unzstd = source->unzstd;
	ZSTD_inBuffer in = { unzstd->packed.data, unzstd->packed.size, unzstd->used };
	ZSTD_outBuffer out = { pp_buf_room(&source->window, READ_SIZE), READ_SIZE, 0 };
	const size_t result = ZSTD_decompressStream(unzstd->stream, &out, &in);

	if (ZSTD_isError(result)) {
		pp_error_set(&source->error, "damaged zstd data: %s", ZSTD_getErrorName(result));
		return false;
	}
	if (out.pos || in.pos > unzstd->used) {
		source->window.size += out.pos;
		unzstd->used = in.pos;
		unzstd->inside_frame = result != 0;
		return true;
	}
	unzstd->packed.size = unzstd->used = 0;
	if (read_some(source, &unzstd->packed))
		return true;
	if (unzstd->inside_frame && !pp_failed(&source->error))
		pp_error_set(&source->error, "the zstd data is cut short");
	return false;
}

void pp_source_fill(struct pp_source *source, size_t wanted)
{
	if (source->ended)
		return;
	pp_buf_drop(&source->window, source->start);
	source->start = 0;
	while (!source->ended && source->window.size < wanted)
		source->ended = !(source->unzstd ? decompress_some(source)
						 : read_some(source, &source->window));
}
