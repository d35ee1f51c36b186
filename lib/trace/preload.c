#include "trace/preload.h"

#include "base/file.h"
#include "base/parse.h"
#include "code/elf/file.h"

#include <sys/mman.h>

enum {
	PAGE_SIZE = 4096
};

static pp_id define_module(struct pp_defs *defs, const struct pp_elf *file)
{
	char *absolute = realpath(file->path, NULL);
	struct pp_module module = { .inode = file->inode, .mtime = file->mtime };

	module.path = pp_add_string(defs, absolute ? absolute : file->path);
	module.name = pp_add_string(defs, pp_basename(file->path));
	module.build_id = pp_add_blob(defs, file->build_id);
	free(absolute);
	return pp_add_module(defs, module);
}

char *pp_preload_path(const char *argument)
{
	const char *colon = strrchr(argument, ':');
	uint64_t base;

	return pp_strndup(argument, colon && pp_parse_hex(colon + 1, &base)
					    ? (size_t)(colon - argument)
					    : SIZE_MAX);
}

int pp_preload_elf(struct pp_history *history, struct pp_defs *defs, const char *argument,
		   struct pp_error *error)
{
	char *path = pp_preload_path(argument);
	const char *rest = argument + strlen(path);
	uint64_t base = 0;
	const bool placed = *rest && pp_parse_hex(rest + 1, &base);
	struct pp_elf *file = pp_elf_open(path, error);
	int result = 0;

	if (!file)
		result = pp_fail(error, "--elf %s: %s", path, error->text);
	else if (!file->segments.count)
		result = pp_fail(
			error,
			"--elf %s: it has no loadable segment; give a linked program or library",
			path);
	for (size_t i = 0; result == 0 && i < file->segments.count; i++) {
		const struct pp_segment *segment = &file->segments.items[i];
		const uint64_t start =
			segment->vaddr +
			(placed ? base - file->segments.items[0].vaddr / PAGE_SIZE * PAGE_SIZE : 0);
		const struct pp_mapping mapping = { start,           start + segment->file_size,
						    segment->offset, define_module(defs, file),
						    PP_KERNEL_PID,   PROT_READ | PROT_EXEC };

		if (segment->executable)
			pp_history_apply(history, &(struct pp_change){ .type = PP_CHANGE_MAP,
								       .mapping = pp_add_mapping(
									       defs, mapping) });
	}
	pp_elf_close(file);
	free(path);
	return result;
}
