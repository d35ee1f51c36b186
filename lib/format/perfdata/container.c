#include "format/perfdata/container.h"

#include "base/file.h"
#include "format/binary/frame.h"
#include "format/perfdata/format.h"

#include <unistd.h>

bool pp_is_perf_data(struct pp_bytes start)
{
	return start.size >= 8 && (pp_load(start.data, 8, false) == PP_PERF_MAGIC ||
				   pp_load(start.data, 8, true) == PP_PERF_MAGIC);
}

static int copy(struct pp_perf_container *file, struct pp_source *source, struct pp_error *error)
{
	file->fd = pp_open_temporary(error);
	if (file->fd < 0)
		return -1;
	file->is_copy = true;
	for (struct pp_bytes bytes; (bytes = pp_source_peek(source, 1)).size;
	     pp_source_skip(source, bytes.size)) {
		if (pp_write_all(file->fd, bytes) < 0)
			return pp_fail_temporary(error);
		file->size += bytes.size;
	}
	return 0;
}

/* The source is then at its end, as far as its reader can see. */
static int adopt(struct pp_perf_container *file, struct pp_source *source, struct pp_error *error)
{
	const size_t buffered = pp_source_peek(source, 0).size;
	const off_t position = lseek(source->fd, 0, SEEK_CUR);
	const off_t size = lseek(source->fd, 0, SEEK_END);

	if (position < (off_t)buffered || size < position)
		return pp_fail(error, "the file changed while it was being read");
	file->fd = source->fd;
	file->base = (uint64_t)position - buffered;
	file->size = (uint64_t)size - file->base;
	pp_source_skip(source, buffered);
	source->ended = true;
	return 0;
}

int pp_perf_container_open(struct pp_perf_container *file, struct pp_source *source,
			   struct pp_error *error)
{
	*file = (struct pp_perf_container){ 0 };
	if ((source->regular && !source->unzstd ? adopt : copy)(file, source, error) == 0)
		return 0;
	pp_source_skip(source, pp_source_peek(source, 0).size);
	source->ended = true;
	return -1;
}

bool pp_perf_container_has_more(const struct pp_perf_container *file)
{
	uint8_t next[PP_MAGIC_SIZE];

	return pp_read_into(file->fd, next, sizeof(next), file->base + file->extent) == 0 &&
	       (pp_is_perf_data((struct pp_bytes){ next, sizeof(next) }) ||
		!memcmp(next, PP_MAGIC, sizeof(next)) || pp_load_le32(next) == PP_ZSTD_MAGIC ||
		!memcmp(next, "{\"", 2));
}

void pp_perf_container_close(struct pp_perf_container *file)
{
	if (file->is_copy)
		close(file->fd);
}
