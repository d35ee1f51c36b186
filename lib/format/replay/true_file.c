#include "format/replay/true_file.h"

#include "base/file.h"
#include "code/elf/zip.h"

#include <fnmatch.h>
#include <sys/mman.h>

enum {
	PAGE_SIZE_MIN = 4096,
	HUGE_PAGE_SIZE = 2 << 20,
};

/* libhugetlbfs and others use a file of their own that has no name. */
static bool is_scratch_memory(const struct pp_defs *defs, const struct pp_module *module)
{
	return module->kind == PP_MODULE_ANON ||
	       (module->kind == PP_MODULE_FILE && !module->build_id &&
		strstr(pp_string(defs, module->path), " (deleted)"));
}

static bool is_program(const struct pp_elf *file)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP)
			return true;
	return file->header.e_type == ET_EXEC;
}

static bool is_code_in(const struct pp_elf *file, uint64_t offset, uint64_t size)
{
	for (size_t i = 0; i < file->segments.count; i++) {
		const struct pp_segment *segment = &file->segments.items[i];

		if (segment->executable && offset + PAGE_SIZE_MIN > segment->offset &&
		    offset + size < segment->offset + segment->file_size + PAGE_SIZE_MIN)
			return true;
	}
	return false;
}

/*
 * Unmapping is not recorded, so a JIT may have been given the place of a library that was closed.
 * A program is never closed, and a JIT's pages do not happen to be huge ones within a library.
 */
static bool is_copy_of(const struct pp_defs *defs, struct pp_mapping original,
		       const struct pp_mapping *copy)
{
	const struct pp_module module = pp_module(defs, original.module);
	struct pp_error ignored;

	if (module.kind != PP_MODULE_FILE || !(original.prot & PROT_EXEC))
		return false;

	const bool huge = (copy->start | copy->end) % HUGE_PAGE_SIZE == 0;

	if (huge && copy->end <= original.end)
		return true;

	struct pp_elf *file = pp_elf_peek(pp_string(defs, module.path), &ignored);
	const bool copied = file && (huge || is_program(file)) &&
			    is_code_in(file, copy->start - original.start + original.pgoff,
				       copy->end - copy->start);

	pp_elf_close(file);
	return copied;
}

bool pp_see_through_remapping(struct pp_history *history, const struct pp_defs *defs,
			      const struct pp_module *module, struct pp_mapping *mapping)
{
	if (!is_scratch_memory(defs, module))
		return false;

	struct pp_mapping original =
		pp_mapping(defs, pp_history_mapping(history, mapping->pid, mapping->start, PP_NOW));

	/* In a process that was there before the recording, it fills a hole in the file's mapping.
	 */
	if (!original.module && mapping->prot & PROT_EXEC)
		original = pp_mapping(defs, pp_history_mapping(history, mapping->pid,
							       mapping->start - 1, PP_NOW));
	if (!original.module || !is_copy_of(defs, original, mapping))
		return false;
	mapping->module = original.module;
	mapping->pgoff = mapping->start - original.start + original.pgoff;
	mapping->prot |= PROT_EXEC; /* as it will be, once it has been filled */
	return true;
}

void pp_see_into_archive(struct pp_defs *defs, struct pp_module *module, struct pp_mapping *mapping)
{
	const char *archive = pp_string(defs, module->path), *suffix = strrchr(archive, '.');
	struct pp_error ignored;
	uint64_t start;

	if (module->kind != PP_MODULE_FILE || module->build_id || !(mapping->prot & PROT_EXEC) ||
	    !suffix || fnmatch(".@(apk|apex|zip|[jwp]ar|whl|pyz)", suffix, FNM_EXTMATCH) != 0)
		return;

	char *path = pp_zip_member_path(archive, mapping->pgoff, &start);
	struct pp_elf *file = path ? pp_elf_open_member(path, &ignored) : NULL;

	if (file && (!module->inode || module->inode == file->inode)) {
		module->path = pp_add_string(defs, path);
		module->name = pp_add_string(defs, pp_basename(path));
		if (!module->mtime)
			module->build_id = pp_add_blob(defs, file->build_id);
		mapping->pgoff -= start;
	}
	pp_elf_close(file);
	free(path);
}
