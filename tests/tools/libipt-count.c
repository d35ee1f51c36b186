/* The peer: counts a raw trace's instructions with libipt's block decoder and a section cache. */
#include "base/file.h"
#include "code/elf/file.h"

#include <intel-pt.h>
#include <stdio.h>

/* `argument` is FILE, or FILE:ADDRESS for one whose offset 0 is mapped there. */
static void add_file(struct pt_image *image, struct pt_image_section_cache *cache, char *argument)
{
	const char *path = strsep(&argument, ":");
	struct pp_error error;
	struct pp_elf *file = pp_elf_open(path, &error);

	if (!file) {
		fprintf(stderr, "libipt-count: %s\n", error.text);
		exit(1);
	}
	for (size_t i = 0; i < file->segments.count; i++) {
		const struct pp_segment *segment = &file->segments.items[i];
		const uint64_t address =
			argument ? strtoull(argument, NULL, 0) + segment->offset : segment->vaddr;

		if (segment->executable)
			pt_image_add_cached(image, cache,
					    pt_iscache_add_file(cache, path, segment->offset,
								segment->file_size, address),
					    NULL);
	}
	pp_elf_close(file);
}

int main(int argc, char **argv)
{
	struct pp_buf trace = { 0 };
	struct pt_config config;
	uint64_t count = 0;

	if (argc < 3 || pp_read_file(argv[1], &trace) < 0) {
		fputs("usage: libipt-count TRACE ELF[:ADDRESS]...\n", stderr);
		exit(2);
	}
	pt_config_init(&config);
	config.begin = trace.data;
	config.end = trace.data + trace.size;

	struct pt_block_decoder *decoder = pt_blk_alloc_decoder(&config);
	struct pt_image_section_cache *cache = pt_iscache_alloc(NULL);

	pt_iscache_set_limit(cache, 1 << 30);
	for (int i = 2; i < argc; i++)
		add_file(pt_blk_get_image(decoder), cache, argv[i]);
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
	pp_buf_free(&trace);
	return 0;
}
