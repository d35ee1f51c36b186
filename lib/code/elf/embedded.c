#include "code/elf/embedded.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/map.h"

#include <inttypes.h>
#include <unistd.h>
#include <zstd.h>

static const struct pp_column_spec key_column = { "key", PP_TYPE_BYTES },
				   part_column = { "part", PP_TYPE_UINT },
				   size_column = { "size", PP_TYPE_UINT };

struct file {
	uint64_t serial;
	uint64_t size, received; /* the latter counts only what came without a gap */
	struct pp_buf pieces;    /* each counted */
};

struct pp_embedded {
	uint64_t serials;
	PP_VEC(struct file) files;
	struct pp_map places; /* the hash of a key, a part -> 1 + index in `files` */
};

char *pp_embedded_build_id_key(struct pp_bytes build_id)
{
	struct pp_buf key = { 0 };

	pp_buf_hex_bytes(&key, build_id);
	pp_buf_c_string(&key);
	return (char *)key.data;
}

char *pp_embedded_key(const struct pp_defs *defs, struct pp_module module)
{
	if (module.build_id)
		return pp_embedded_build_id_key(pp_blob(defs, module.build_id));
	return pp_format("%s %" PRIu64 " %" PRIu64 " %" PRIu64, pp_string(defs, module.path),
			 module.inode, module.generation, module.mtime);
}

void pp_piece_append(struct pp_batch *batch, const struct pp_piece *piece)
{
	const size_t row = pp_batch_add_row(batch), room = ZSTD_compressBound(piece->bytes.size);
	const struct pp_bytes key = pp_bytes_of(piece->key);
	uint8_t *packed = pp_realloc(NULL, room, 1);
	ZSTD_CCtx *context = ZSTD_createCCtx();

	if (!context)
		pp_out_of_memory();
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1); /* NDJSON has none of its own */

	const size_t size =
		ZSTD_compress2(context, packed, room, piece->bytes.data, piece->bytes.size);

	ZSTD_freeCCtx(context);
	if (ZSTD_isError(size))
		pp_out_of_memory();
	memcpy(pp_set_span(batch, pp_batch_column(batch, &key_column), row, key.size), key.data,
	       key.size);
	pp_set(pp_batch_column(batch, &part_column), row, piece->part);
	pp_set(pp_batch_column(batch, &size_column), row, piece->file_size);
	pp_batch_set(batch, PP_COL_OFFSET, piece->offset);
	pp_batch_set_bytes(batch, PP_COL_BYTES, (struct pp_bytes){ packed, size });
	free(packed);
}

struct pp_embedded *pp_embedded_create(void)
{
	return pp_alloc(1, sizeof(struct pp_embedded));
}

void pp_embedded_destroy(struct pp_embedded *embedded)
{
	if (!embedded)
		return;
	for (size_t i = 0; i < embedded->files.count; i++)
		pp_buf_free(&embedded->files.items[i].pieces);
	PP_VEC_FREE(&embedded->files);
	pp_map_free(&embedded->places);
	free(embedded);
}

static const struct pp_column *column_of(const struct pp_batch *batch,
					 const struct pp_column_spec *spec)
{
	const struct pp_column *column = pp_batch_find(batch, spec->name);

	return column && pp_column_spec_equal(&column->spec, spec) ? column : NULL;
}

void pp_embedded_take(struct pp_embedded *embedded, const struct pp_batch *batch)
{
	const struct pp_column *keys = column_of(batch, &key_column),
			       *parts = column_of(batch, &part_column),
			       *sizes = column_of(batch, &size_column);

	for (size_t row = 0; row < batch->rows; row++) {
		const uint64_t offset = pp_get(batch->col[PP_COL_OFFSET], row);
		uint64_t *place =
			pp_map_at(&embedded->places, pp_hash_bytes(pp_get_bytes(keys, row)),
				  pp_get(parts, row));

		if (!*place) {
			PP_VEC_PUSH(&embedded->files, (struct file){ ++embedded->serials });
			*place = embedded->files.count;
		}

		struct file *file = &embedded->files.items[*place - 1];

		if (!offset) {
			file->serial = ++embedded->serials;
			file->size = pp_get(sizes, row);
			file->received = file->pieces.size = 0;
		}
		if (offset != file->received || offset >= file->size)
			continue;
		file->received += PP_PIECE_SIZE;
		pp_buf_counted(&file->pieces, pp_get_bytes(batch->col[PP_COL_BYTES], row));
	}
}

static const struct file *find(const struct pp_embedded *embedded, const char *key,
			       enum pp_part part)
{
	const uint64_t place =
		embedded ? pp_map_get(&embedded->places, pp_hash_bytes(pp_bytes_of(key)), part) : 0;

	return place ? &embedded->files.items[place - 1] : NULL;
}

bool pp_embedded_is_empty(const struct pp_embedded *embedded)
{
	return !embedded || !embedded->files.count;
}

uint64_t pp_embedded_serial(const struct pp_embedded *embedded, const char *key, enum pp_part part)
{
	const struct file *file = find(embedded, key, part);

	return file ? file->serial : 0;
}

/* `room` holds a piece. Those of zeros, where sections were left out, become holes. */
static int write_pieces(const struct file *file, int fd, uint8_t *room, struct pp_error *error)
{
	struct pp_cursor in = pp_cursor_over(pp_buf_view(&file->pieces), false);

	if (!file->size || file->received < file->size || file->size > PP_EMBEDDED_SIZE_MAX)
		return pp_fail(error, "its copy in the recording is not whole");
	for (uint64_t offset = 0; offset < file->size; offset += PP_PIECE_SIZE) {
		const struct pp_bytes packed = pp_cursor_counted(&in);
		const size_t size = (size_t)PP_MIN(file->size - offset, PP_PIECE_SIZE);

		if (ZSTD_decompress(room, size, packed.data, packed.size) != size)
			return pp_fail(error, "its copy in the recording is damaged");
		if ((room[0] || memcmp(room, room + 1, size - 1) != 0) &&
		    pp_write_at(fd, (struct pp_bytes){ room, size }, offset) < 0)
			return pp_fail_temporary(error);
	}
	return ftruncate(fd, (off_t)file->size) < 0 ? pp_fail_temporary(error) : 0;
}

int pp_embedded_unpack(const struct pp_embedded *embedded, const char *key, enum pp_part part,
		       struct pp_error *error)
{
	const struct file *file = find(embedded, key, part);
	const int fd = file ? pp_open_temporary(error) : -1;

	if (fd < 0)
		return -1;

	uint8_t *room = pp_realloc(NULL, PP_PIECE_SIZE, 1);
	const int result = write_pieces(file, fd, room, error);

	free(room);
	if (result < 0)
		close(fd);
	return result < 0 ? -1 : fd;
}

struct pp_elf *pp_embedded_open(const struct pp_embedded *embedded, const char *key,
				enum pp_part part, const char *name, struct pp_error *error)
{
	const int fd = pp_embedded_unpack(embedded, key, part, error);
	struct pp_elf *file = fd < 0 ? NULL : pp_elf_open_copy(fd, name, error);

	if (fd >= 0)
		close(fd);
	return file;
}
