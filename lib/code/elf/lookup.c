/* Where a module's file may be, and what shows that one is not the file that ran. */
#include "code/elf/lookup.h"

#include "base/file.h"
#include "code/elf/compressed.h"
#include "code/elf/embedded.h"
#include "code/elf/host.h"
#include "code/elf/process.h"
#include "code/elf/zip.h"

#include <inttypes.h>

enum {
	PROCESSES_TRIED = 8
};

/* What shows that a file is not the recorded one, or NULL. Of a copy, only a build-id can. */
static const char *difference(const struct pp_lookup *lookup, const struct pp_elf *file, bool copy)
{
	const struct pp_module *module = &lookup->module;
	const uint64_t written = lookup->binaries->origin.written;

	if (module->build_id)
		return pp_build_id_matches(pp_blob(lookup->defs, module->build_id), file->build_id)
			       ? NULL
			       : "its build-id differs";
	if (copy || !file->inode)
		return NULL;
	if (module->inode && module->inode != file->inode &&
	    module->inode != pp_host_mapped_inode(file->bytes.data))
		return "its inode differs";
	/* A linker deletes its output first, and the new file often gets the same number. */
	if (module->generation && file->generation &&
	    (uint32_t)module->generation != file->generation)
		return "its inode has been reused";
	if (module->mtime)
		return module->mtime == file->mtime ? NULL : "its time differs";
	return module->inode && written && file->mtime > written ? "it is newer than the recording"
								 : NULL;
}

static void keep_as_debug_file(struct pp_binary_entry *entry, struct pp_elf *file)
{
	if (!entry->binary.problem)
		entry->binary.problem = pp_format(
			"%s: a debug file, without the code; give the binary itself with --symfs DIR",
			file->path);
	if (entry->debug)
		pp_elf_close(file);
	else
		entry->debug = file;
	entry->debug_sought = true;
}

/* Takes `file`, which may be NULL. The first problem is the one that is reported. */
static bool consider(const struct pp_lookup *lookup, struct pp_elf *file, bool copy)
{
	struct pp_binary *binary = &lookup->entry->binary;
	const char *reason = file ? difference(lookup, file, copy) : NULL;

	if (file && !reason && !lookup->entry->of_kernel && !pp_elf_has_code(file)) {
		keep_as_debug_file(lookup->entry, file);
		return false;
	}
	if (!reason)
		return (binary->file = file) != NULL;
	if (!binary->problem) {
		binary->problem = pp_format(
			"%s: not the file that was recorded (%s); give the right one with --symfs DIR",
			file->path, reason);
		binary->mismatched = true;
	}
	pp_elf_close(file);
	return false;
}

static struct pp_elf *open_binary(const char *path, struct pp_error *error)
{
	struct pp_elf *file = pp_elf_open(path, error);

	return !file && strstr(path, PP_ZIP_SEPARATOR) ? pp_elf_open_member(path, error) : file;
}

/* Frees `path`. Does nothing once a file has been found. */
static bool try_path(const struct pp_lookup *lookup, char *path, bool copy)
{
	struct pp_binary *binary = &lookup->entry->binary;
	struct pp_error error = { "" };
	const bool found = !binary->file && consider(lookup, open_binary(path, &error), copy);

	if (!binary->file && !binary->problem)
		binary->problem = pp_format(
			"%s: %s; give a copy of the recorded machine's files with --symfs DIR",
			path, error.text);
	free(path);
	return found;
}

/* A process that still runs leads to its own mount namespace, and to files since deleted. */
static void try_processes(const struct pp_lookup *lookup)
{
	struct pp_binary_entry *entry = lookup->entry;
	unsigned int tried = 0;

	for (pp_id id = pp_defs_end(lookup->defs, PP_MAPPING);
	     --id && !entry->binary.file && tried < PROCESSES_TRIED;) {
		const struct pp_mapping mapping = pp_mapping(lookup->defs, id);

		if (mapping.module != lookup->id || mapping.pid <= 0)
			continue;
		tried++;

		const int32_t tid = pp_live_thread(mapping.pid);

		if (!tid)
			continue;
		if (try_path(lookup, pp_format("/proc/%d/root%s", tid, entry->path), false)) {
			free(entry->root);
			entry->root = pp_format("/proc/%d/root", tid);
		}
		try_path(lookup,
			 pp_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping.start,
				   mapping.end),
			 false);
		try_path(lookup, pp_format("/proc/%d/exe", tid), false);
	}
}

static void search_file(const struct pp_lookup *lookup)
{
	const struct pp_search_options *options = &lookup->binaries->options;
	const char *path = lookup->entry->path, *symfs = options->symfs;

	try_path(lookup,
		 pp_format("%s%s%s", lookup->entry->root, symfs && path[0] != '/' ? "/" : "", path),
		 symfs != NULL);
	/* Any other place needs proof. */
	if (lookup->module.build_id && symfs) {
		try_path(lookup, pp_format("%s/%s", symfs, pp_basename(path)), true);
		try_path(lookup, pp_strdup(path), true);
	}
	for (size_t i = 0; lookup->module.build_id && i < options->debug_dir_count; i++) {
		struct pp_error ignored;
		char *copy = pp_format("%s/%s", options->debug_dirs[i], pp_basename(path));
		struct pp_elf *file =
			lookup->entry->binary.file ? NULL : pp_elf_open(copy, &ignored);

		if (file && pp_elf_section(file->elf, ".text", NULL))
			consider(lookup, file, true);
		else
			pp_elf_close(file);
		free(copy);
	}
	if (lookup->module.build_id || (lookup->module.inode && !symfs))
		try_processes(lookup);
}

/* A 32-bit process has a vDSO of its own. */
static bool has_host_word_size(const struct pp_lookup *lookup)
{
	for (pp_id id = 1; id < pp_defs_end(lookup->defs, PP_MAPPING); id++) {
		const struct pp_mapping mapping = pp_mapping(lookup->defs, id);

		if (mapping.module == lookup->id &&
		    (mapping.start > UINT32_MAX) != (sizeof(void *) == 8))
			return false;
	}
	return true;
}

/* Takes the running kernel's, if it is the recorded one. */
static void try_vdso(const struct pp_lookup *lookup, struct pp_bytes image)
{
	struct pp_error ignored;
	struct pp_elf *file =
		image.size ? pp_elf_open_image(lookup->entry->path, image, &ignored) : NULL;

	if (file && difference(lookup, file, true))
		pp_elf_close(file);
	else
		lookup->entry->binary.file = file;
}

static void search_vdso(const struct pp_lookup *lookup)
{
	const bool usual = has_host_word_size(lookup);
	struct pp_buf image = { 0 };

	if (usual || lookup->module.build_id)
		try_vdso(lookup, pp_host_vdso());
	if (!usual && !lookup->entry->binary.file) {
		pp_host_vdso32(&image);
		try_vdso(lookup, pp_buf_view(&image));
	}
	pp_buf_free(&image);
}

/* A file on this machine is preferred, for it may have lines. Without a build-id, the copy tells
 * whether that is the right one. */
static void try_embedded(const struct pp_lookup *lookup)
{
	struct pp_binary_entry *entry = lookup->entry;
	struct pp_binary *binary = &entry->binary;
	struct pp_error error = { "" };

	if (binary->file && lookup->module.build_id)
		return;

	struct pp_elf *copy = pp_embedded_open(lookup->binaries->options.embedded, entry->key,
					       PP_PART_BINARY, entry->path, &error);

	if (copy && lookup->module.build_id && difference(lookup, copy, true)) {
		pp_error_set(&error, "its copy in the recording has another build-id");
	} else if (copy && !(binary->file && pp_elf_same_code(copy, binary->file))) {
		pp_elf_close(binary->file);
		binary->file = copy;
		entry->is_copy = true;
		return;
	}
	pp_elf_close(copy);
	if (pp_failed(&error) && !binary->file) {
		free(binary->problem);
		binary->problem = pp_format("%s: %s; or else give the file with --symfs DIR",
					    entry->path, error.text);
	}
}

void pp_look_up_binary(const struct pp_lookup *lookup)
{
	const struct pp_module *module = &lookup->module;
	struct pp_binary_entry *entry = lookup->entry;
	struct pp_error error = { "the recording does not hold its code" };

	if (module->image) {
		consider(lookup,
			 pp_elf_open_image(entry->path, pp_blob(lookup->defs, module->image),
					   &error),
			 true);
	} else if (module->kind == PP_MODULE_FILE) {
		search_file(lookup);
	} else if (module->kind == PP_MODULE_VDSO &&
		   (module->build_id || lookup->binaries->origin.this_kernel)) {
		search_vdso(lookup);
	}
	try_embedded(lookup);
	if (!entry->binary.file &&
	    (module->kind == PP_MODULE_FILE || module->kind == PP_MODULE_VDSO))
		entry->binary.file =
			pp_search_build_id(&lookup->binaries->options, entry->root,
					   pp_buf_view(&entry->build_id), PP_WANT_CODE);
	if (!entry->binary.file && !entry->binary.problem)
		entry->binary.problem =
			pp_format("%s: %s", pp_string(lookup->defs, module->name), error.text);
}

static void search_kernel(const struct pp_lookup *lookup, const char *release)
{
	const struct pp_search_options *options = &lookup->binaries->options;
	struct pp_binary_entry *entry = lookup->entry;

	if (lookup->module.kind == PP_MODULE_KMOD && (lookup->module.build_id || options->symfs)) {
		char *path = pp_format("%s%s", entry->root, entry->path);

		if (strstr(pp_basename(path), ".ko."))
			consider(lookup, pp_elf_open_compressed(path), true);
		try_path(lookup, path, true);
	}
	if (!lookup->module.build_id)
		return;
	for (size_t i = 0; lookup->module.kind == PP_MODULE_KERNEL && i < PP_VMLINUX_PLACES; i++)
		try_path(lookup, pp_vmlinux_path(entry->root, release, i), true);
	if (!entry->binary.file) {
		entry->binary.file = pp_search_build_id(
			options, entry->root, pp_buf_view(&entry->build_id), PP_WANT_DEBUG);
		entry->debug_sought = true;
	}
}

void pp_look_up_kernel(const struct pp_lookup *lookup, const char *release, const char *path)
{
	if (path)
		try_path(lookup, pp_strdup(path), true);
	else
		search_kernel(lookup, release);
}
