#include "analyze/export/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
	GZIP_WINDOW = 15 + 16,
	GZIP_LEVEL = 3,
	GZIP_MEMORY = 8,
	GZIP_PIECE = 1 << 16
};

void pp_write_gzip(struct pp_sink *out, struct pp_bytes bytes)
{
	z_stream gzip = { 0 };
	int status = Z_OK;

	if (deflateInit2(&gzip, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		pp_out_of_memory();
	while (status == Z_OK) {
		if (!gzip.avail_in) {
			gzip.next_in = bytes.data;
			gzip.avail_in = (uInt)PP_MIN(bytes.size, GZIP_PIECE);
			bytes.data += gzip.avail_in;
			bytes.size -= gzip.avail_in;
		}
		gzip.next_out = pp_buf_room(&out->buf, GZIP_PIECE);
		gzip.avail_out = GZIP_PIECE;
		status = deflate(&gzip, bytes.size ? Z_NO_FLUSH : Z_FINISH);
		out->buf.size += GZIP_PIECE - gzip.avail_out;
		pp_sink_commit(out);
	}
	deflateEnd(&gzip);
}
