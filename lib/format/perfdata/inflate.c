#include "format/perfdata/inflate.h"

#include "format/replay/record.h"

#include <zstd.h>

enum {
	STEP = 128 << 10
};

void pp_inflater_free(struct pp_inflater *inflater)
{
	ZSTD_freeDCtx(inflater->zstd);
	pp_buf_free(&inflater->plain);
	*inflater = (struct pp_inflater){ 0 };
}

/* Returns whether it made progress, or -1. */
static int inflate_some(struct pp_inflater *inflater, struct pp_error *error)
{
	if (!inflater->zstd && !(inflater->zstd = ZSTD_createDCtx()))
		pp_out_of_memory();
	pp_buf_drop(&inflater->plain, inflater->start);
	inflater->start = 0;

	ZSTD_inBuffer in = { inflater->packed.data, inflater->packed.size, 0 };
	ZSTD_outBuffer out = { pp_buf_room(&inflater->plain, STEP), STEP, 0 };
	const size_t result = ZSTD_decompressStream(inflater->zstd, &out, &in);

	if (ZSTD_isError(result))
		return pp_fail(error, "a compressed record is damaged: %s",
			       ZSTD_getErrorName(result));
	inflater->packed.data += in.pos;
	inflater->packed.size -= in.pos;
	inflater->plain.size += out.pos;
	return in.pos || out.pos;
}

int pp_inflater_next(struct pp_inflater *inflater, bool big_endian, struct pp_bytes *record,
		     struct pp_error *error)
{
	for (;;) {
		const size_t left = inflater->plain.size - inflater->start;

		if (left >= PP_RECORD_HEAD_SIZE) {
			record->data = inflater->plain.data + inflater->start;
			record->size = pp_load(record->data + 6, 2, big_endian);
			if (record->size < PP_RECORD_HEAD_SIZE)
				return pp_fail(error,
					       "a compressed record holds a record of %zu bytes",
					       record->size);
			if (record->size <= left) {
				inflater->start += record->size;
				return 1;
			}
		}

		const int progress = inflate_some(inflater, error);

		if (progress <= 0)
			return progress;
	}
}
