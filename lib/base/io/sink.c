#include "base/io/sink.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <zstd.h>

enum {
	WRITE_SIZE = 128 << 10,
	PIPE_SIZE = 1 << 20, /* the most that an ordinary user gets by default */
	ZSTD_LEVEL = 1,
};

void pp_sink_init(struct pp_sink *sink, int fd, bool compress)
{
	*sink = (struct pp_sink){ .fd = fd };
	(void)fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE); /* only saves context switches */
	if (compress) {
		sink->zstd = ZSTD_createCCtx();
		if (!sink->zstd)
			pp_out_of_memory();
		ZSTD_CCtx_setParameter(sink->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
		ZSTD_CCtx_setParameter(sink->zstd, ZSTD_c_checksumFlag, 1);
	}
}

static void write_out(struct pp_sink *sink, struct pp_buf *buf)
{
	if (!sink->failure && pp_write_all(sink->fd, pp_buf_view(buf)) < 0)
		sink->failure = errno;
	if (!sink->failure)
		sink->written += buf->size;
	buf->size = 0;
}

static void drain(struct pp_sink *sink, ZSTD_EndDirective directive)
{
	if (!sink->zstd) {
		write_out(sink, &sink->buf);
		return;
	}

	ZSTD_inBuffer in = { sink->buf.data, sink->buf.size, 0 };
	size_t pending;

	do {
		ZSTD_outBuffer out = { pp_buf_room(&sink->packed, WRITE_SIZE), WRITE_SIZE, 0 };

		pending = ZSTD_compressStream2(sink->zstd, &out, &in, directive);
		if (ZSTD_isError(pending))
			pp_out_of_memory(); /* nothing else can fail with these parameters */
		sink->packed.size = out.pos;
		write_out(sink, &sink->packed);
	} while (in.pos < in.size || (pending && directive != ZSTD_e_continue));
	sink->buf.size = 0;
}

void pp_sink_commit(struct pp_sink *sink)
{
	if (sink->buf.size >= WRITE_SIZE)
		drain(sink, ZSTD_e_continue);
}

void pp_sink_flush(struct pp_sink *sink)
{
	drain(sink, ZSTD_e_flush);
}

void pp_sink_finish(struct pp_sink *sink)
{
	drain(sink, ZSTD_e_end);
	ZSTD_freeCCtx(sink->zstd);
	sink->zstd = NULL;
	pp_buf_free(&sink->buf);
	pp_buf_free(&sink->packed);
}
