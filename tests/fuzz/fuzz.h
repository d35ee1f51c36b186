/* What the fuzz targets share. */
#pragma once

#include "base/file.h"
#include "history/history.h"
#include "reader/reader.h"
#include "writer/writer.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct fuzz_file {
	int fd;
	char path[32];
};

static inline struct fuzz_file fuzz_file(struct pp_bytes bytes)
{
	struct fuzz_file file = { memfd_create("input", 0) };

	if (pp_write_all(file.fd, bytes) < 0)
		abort();
	snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	return file;
}

/* Reads an input, writes it in each form, and follows its history. Returns whether it was whole. */
static inline bool fuzz_copy(const char *path, const int outputs[3])
{
	struct pp_writer *writers[3];
	struct pp_defs defs;
	struct pp_item item;
	bool whole = true;

	pp_defs_init(&defs);

	struct pp_reader *reader = pp_reader_open(path, &defs, &(struct pp_read_options){ 0 });
	struct pp_history *history = pp_history_create(&defs, true);

	for (enum pp_output_format format = 0; format < 3; format++)
		writers[format] = pp_writer_create(outputs[format], &defs,
						   &(struct pp_write_options){ format });
	while (pp_reader_next(reader, &item)) {
		/* A few bytes can stand for millions of lines. */
		if (item.type == PP_ITEM_ROWS && item.batch->rows > 8)
			pp_batch_keep(item.batch, (const uint32_t[]){ 0, 1, 2, 3, 4, 5, 6, 7 }, 8);
		for (size_t i = 0;
		     i < 3 && (item.type != PP_ITEM_ROWS || item.batch->heap_size < 1 << 16); i++)
			if (pp_writer_put(writers[i], &item))
				abort();
		if (item.type == PP_ITEM_ROWS)
			pp_history_apply_batch(history, item.batch);
		if (item.type == PP_ITEM_RESET)
			pp_history_carry(history, item.carry);
		if (item.type == PP_ITEM_END) {
			whole &= !item.failure || !item.local;
			pp_history_destroy(history);
			history = pp_history_create(&defs, true);
		}
	}
	for (size_t i = 0; i < 3; i++)
		if (pp_writer_close(writers[i], NULL))
			abort();
	pp_history_destroy(history);
	pp_reader_close(reader);
	pp_defs_deinit(&defs);
	return whole;
}

/* Whatever the input, what we write from it must be a valid stream. */
static inline void fuzz_reader(struct pp_bytes bytes)
{
	const struct fuzz_file in = fuzz_file(bytes), out = fuzz_file((struct pp_bytes){ 0 });
	const int null = open("/dev/null", O_WRONLY);

	fuzz_copy(in.path, (const int[]){ out.fd, null, null });
	if (!fuzz_copy(out.path, (const int[]){ null, null, null }))
		abort();
	close(null);
	close(in.fd);
	close(out.fd);
}
