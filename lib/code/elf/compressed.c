#include "code/elf/compressed.h"

#include "base/file.h"

#include <lzma.h>
#include <zstd.h>

enum {
	IMAGE_MAX = 1 << 30,
	STEP = 1 << 16,
};

static bool inflate_xz(struct pp_bytes packed, struct pp_buf *image)
{
	lzma_stream stream = { .next_in = packed.data, .avail_in = packed.size };
	lzma_ret status = lzma_stream_decoder(&stream, IMAGE_MAX, 0);

	while (status == LZMA_OK && image->size < IMAGE_MAX) {
		stream.next_out = pp_buf_room(image, STEP);
		stream.avail_out = STEP;
		status = lzma_code(&stream, LZMA_FINISH);
		image->size += STEP - stream.avail_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

static bool inflate_zstd(struct pp_bytes packed, struct pp_buf *image)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	ZSTD_inBuffer in = { packed.data, packed.size, 0 };
	ZSTD_outBuffer out;
	size_t left;

	if (!stream)
		pp_out_of_memory();
	do {
		out = (ZSTD_outBuffer){ pp_buf_room(image, STEP), STEP, 0 };
		left = ZSTD_decompressStream(stream, &out, &in);
		image->size += out.pos;
	} while (left && !ZSTD_isError(left) && (in.pos < in.size || out.pos == STEP) &&
		 image->size < IMAGE_MAX);
	ZSTD_freeDStream(stream);
	return !left;
}

static struct pp_elf *open_packed(const char *name, struct pp_bytes packed)
{
	struct pp_buf image = { 0 };
	struct pp_error ignored;

	if (packed.size < 4)
		return NULL;

	const bool whole = pp_load_le32(packed.data) == ZSTD_MAGICNUMBER
				   ? inflate_zstd(packed, &image)
				   : inflate_xz(packed, &image);
	struct pp_elf *file = whole ? pp_elf_open_image(name, pp_buf_view(&image), &ignored) : NULL;

	pp_buf_free(&image);
	return file;
}

struct pp_elf *pp_open_mini_debug_info(const struct pp_elf *file)
{
	return open_packed(file->path,
			   pp_elf_section_bytes(pp_elf_section(file->elf, ".gnu_debugdata", NULL)));
}

struct pp_elf *pp_elf_open_compressed(const char *path)
{
	struct pp_buf packed = { 0 };
	struct pp_elf *file = !pp_is_special_file(path) && pp_read_file(path, &packed) == 0
				      ? open_packed(path, pp_buf_view(&packed))
				      : NULL;

	pp_buf_free(&packed);
	return file;
}
