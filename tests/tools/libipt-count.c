/* The peer: counts a raw trace's instructions with libipt's block decoder and a section cache. */
#include "base/file.h"
#include "code/elf/file.h"

#include <intel-pt.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	struct pp_buf trace = { 0 };
	struct pp_error error;
	struct pp_elf *file = argc == 3 ? pp_elf_open(argv[2], &error) : NULL;
	struct pt_config config;
	uint64_t count = 0;

	if (!file || pp_read_file(argv[1], &trace) < 0) {
		fputs("usage: libipt-count TRACE ELF\n", stderr);
		exit(2);
	}
	pt_config_init(&config);
	config.begin = trace.data;
	config.end = trace.data + trace.size;

	struct pt_block_decoder *decoder = pt_blk_alloc_decoder(&config);
	struct pt_image_section_cache *cache = pt_iscache_alloc(NULL);

	pt_iscache_set_limit(cache, 1 << 30);
	for (size_t i = 0; i < file->segments.count; i++) {
		const struct pp_segment *segment = &file->segments.items[i];

		if (segment->executable)
			pt_image_add_cached(pt_blk_get_image(decoder), cache,
					    pt_iscache_add_file(cache, argv[2], segment->offset,
								segment->file_size, segment->vaddr),
					    NULL);
	}
	for (int status = pt_blk_sync_forward(decoder); status >= 0;) {
		struct pt_block block = { 0 };
		struct pt_event event;

		if (status & pts_event_pending)
			status = pt_blk_event(decoder, &event, sizeof(event));
		else
			status = pt_blk_next(decoder, &block, sizeof(block));
		count += block.ninsn;
	}
	printf("%ju\n", (uintmax_t)count);
	pt_blk_free_decoder(decoder);
	pt_iscache_free(cache);
	pp_elf_close(file);
	pp_buf_free(&trace);
	return 0;
}
