#include "analyze/export/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
	GZIP_WINDOW = 15 + 16,
	GZIP_LEVEL = 3,
	GZIP_MEMORY = 8,
	GZIP_PIECE = 1 << 16
};

struct pp_gzip {
	z_stream stream;
	struct pp_sink *out;
};

struct pp_gzip *pp_gzip_open(struct pp_sink *out)
{
	struct pp_gzip *gzip = pp_alloc(1, sizeof(*gzip));

	gzip->out = out;
	if (deflateInit2(&gzip->stream, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		pp_out_of_memory();
	return gzip;
}

static int deflate_piece(struct pp_gzip *gzip, int flush)
{
	gzip->stream.next_out = pp_buf_room(&gzip->out->buf, GZIP_PIECE);
	gzip->stream.avail_out = GZIP_PIECE;

	const int status = deflate(&gzip->stream, flush);

	gzip->out->buf.size += GZIP_PIECE - gzip->stream.avail_out;
	pp_sink_commit(gzip->out);
	return status;
}

void pp_gzip_write(struct pp_gzip *gzip, struct pp_bytes bytes)
{
	for (size_t at = 0; at < bytes.size; at += GZIP_PIECE) {
		gzip->stream.next_in = bytes.data + at;
		gzip->stream.avail_in = (uInt)PP_MIN(bytes.size - at, GZIP_PIECE);
		while (gzip->stream.avail_in)
			deflate_piece(gzip, Z_NO_FLUSH);
	}
}

void pp_gzip_close(struct pp_gzip *gzip)
{
	while (deflate_piece(gzip, Z_FINISH) == Z_OK)
		continue;
	deflateEnd(&gzip->stream);
	free(gzip);
}
