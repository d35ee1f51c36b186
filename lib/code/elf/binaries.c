#include "code/elf/binaries.h"

#include "base/cursor.h"
#include "base/file.h"
#include "code/elf/compressed.h"
#include "code/elf/embedded.h"
#include "code/elf/host.h"
#include "code/elf/process.h"
#include "code/elf/zip.h"

#include <inttypes.h>

#define DELETED " (deleted)"

enum {
	PROCESSES_TRIED = 8,
	MANY = 256,
};

struct entry {
	struct pp_binary binary; /* first, so that a binary leads back to its entry */
	char *path;              /* as recorded */
	char *root;              /* under which the file was found */
	char *key;               /* of its files in the recording */
	struct pp_buf build_id;
	struct pp_elf *debug, *dwz, *package;
	bool debug_sought, copies_sought;
	bool is_copy; /* its file came from the recording */
	bool wanted, of_kernel;
};

struct pp_binaries {
	struct pp_search_options options;
	struct pp_origin origin;
	struct pp_pool identities;
	PP_VEC(struct entry *) found; /* by id in `identities`, less 1; NULL if closed */
	size_t found_before;          /* when the idle ones were last closed */
	struct pp_buf key;
};

/* The search for one module. */
struct quest {
	const struct pp_binaries *binaries;
	const struct pp_defs *defs;
	pp_id id;
	struct pp_module module;
	struct entry *entry;
};

struct pp_binaries *pp_binaries_create(const struct pp_search_options *options)
{
	struct pp_binaries *binaries = pp_alloc(1, sizeof(*binaries));

	binaries->options = *options;
	return binaries;
}

static void destroy_entry(struct entry *entry)
{
	if (!entry)
		return;
	pp_elf_close(entry->binary.file);
	pp_elf_close(entry->debug);
	pp_elf_close(entry->dwz);
	pp_elf_close(entry->package);
	pp_buf_free(&entry->build_id);
	free(entry->binary.problem);
	free(entry->path);
	free(entry->root);
	free(entry->key);
	free(entry);
}

void pp_binaries_destroy(struct pp_binaries *binaries)
{
	if (!binaries)
		return;
	for (size_t i = 0; i < binaries->found.count; i++)
		destroy_entry(binaries->found.items[i]);
	PP_VEC_FREE(&binaries->found);
	pp_pool_free(&binaries->identities);
	pp_buf_free(&binaries->key);
	free(binaries);
}

bool pp_binaries_are_many(const struct pp_binaries *binaries)
{
	return binaries->found.count - binaries->found_before >= MANY;
}

bool pp_binary_is_idle(const struct pp_binary *binary)
{
	const struct entry *entry = (const struct entry *)binary;

	return !entry->wanted && !entry->of_kernel;
}

void pp_binaries_close_idle(struct pp_binaries *binaries)
{
	for (size_t i = 0; i < binaries->found.count; i++) {
		struct entry **entry = &binaries->found.items[i];

		if (*entry && pp_binary_is_idle(&(*entry)->binary)) {
			destroy_entry(*entry);
			*entry = NULL;
		} else if (*entry) {
			(*entry)->wanted = false;
		}
	}
	binaries->found_before = binaries->found.count;
}

void pp_binaries_set_origin(struct pp_binaries *binaries, struct pp_origin origin)
{
	binaries->origin = origin;
}

/* What shows that a file is not the recorded one, or NULL. Of a copy, only a build-id can. */
static const char *difference(const struct quest *quest, const struct pp_elf *file, bool copy)
{
	const struct pp_module *module = &quest->module;
	const uint64_t written = quest->binaries->origin.written;

	if (module->build_id)
		return pp_build_id_matches(pp_blob(quest->defs, module->build_id), file->build_id)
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

static void keep_as_debug_file(struct entry *entry, struct pp_elf *file)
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
static bool consider(const struct quest *quest, struct pp_elf *file, bool copy)
{
	struct pp_binary *binary = &quest->entry->binary;
	const char *reason = file ? difference(quest, file, copy) : NULL;

	if (file && !reason && !quest->entry->of_kernel && !pp_elf_has_code(file)) {
		keep_as_debug_file(quest->entry, file);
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
static bool try_path(const struct quest *quest, char *path, bool copy)
{
	struct pp_binary *binary = &quest->entry->binary;
	struct pp_error error = { "" };
	const bool found = !binary->file && consider(quest, open_binary(path, &error), copy);

	if (!binary->file && !binary->problem)
		binary->problem = pp_format(
			"%s: %s; give a copy of the recorded machine's files with --symfs DIR",
			path, error.text);
	free(path);
	return found;
}

/* A process that still runs leads to its own mount namespace, and to files since deleted. */
static void try_processes(const struct quest *quest)
{
	struct entry *entry = quest->entry;
	unsigned int tried = 0;

	for (pp_id id = pp_defs_end(quest->defs, PP_MAPPING);
	     --id && !entry->binary.file && tried < PROCESSES_TRIED;) {
		const struct pp_mapping mapping = pp_mapping(quest->defs, id);

		if (mapping.module != quest->id || mapping.pid <= 0)
			continue;
		tried++;

		const int32_t tid = pp_live_thread(mapping.pid);

		if (!tid)
			continue;
		if (try_path(quest, pp_format("/proc/%d/root%s", tid, entry->path), false)) {
			free(entry->root);
			entry->root = pp_format("/proc/%d/root", tid);
		}
		try_path(quest,
			 pp_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping.start,
				   mapping.end),
			 false);
		try_path(quest, pp_format("/proc/%d/exe", tid), false);
	}
}

static void search_file(const struct quest *quest)
{
	const struct pp_search_options *options = &quest->binaries->options;
	const char *path = quest->entry->path, *symfs = options->symfs;

	try_path(quest,
		 pp_format("%s%s%s", quest->entry->root, symfs && path[0] != '/' ? "/" : "", path),
		 symfs != NULL);
	/* Any other place needs proof. */
	if (quest->module.build_id && symfs) {
		try_path(quest, pp_format("%s/%s", symfs, pp_basename(path)), true);
		try_path(quest, pp_strdup(path), true);
	}
	for (size_t i = 0; quest->module.build_id && i < options->debug_dir_count; i++) {
		struct pp_error ignored;
		char *copy = pp_format("%s/%s", options->debug_dirs[i], pp_basename(path));
		struct pp_elf *file =
			quest->entry->binary.file ? NULL : pp_elf_open(copy, &ignored);

		if (file && pp_elf_section(file->elf, ".text", NULL))
			consider(quest, file, true);
		else
			pp_elf_close(file);
		free(copy);
	}
	if (quest->module.build_id || (quest->module.inode && !symfs))
		try_processes(quest);
}

/* A 32-bit process has a vDSO of its own. */
static bool has_host_word_size(const struct quest *quest)
{
	for (pp_id id = 1; id < pp_defs_end(quest->defs, PP_MAPPING); id++) {
		const struct pp_mapping mapping = pp_mapping(quest->defs, id);

		if (mapping.module == quest->id &&
		    (mapping.start > UINT32_MAX) != (sizeof(void *) == 8))
			return false;
	}
	return true;
}

/* Takes the running kernel's, if it is the recorded one. */
static void try_vdso(const struct quest *quest, struct pp_bytes image)
{
	struct pp_error ignored;
	struct pp_elf *file =
		image.size ? pp_elf_open_image(quest->entry->path, image, &ignored) : NULL;

	if (file && difference(quest, file, true))
		pp_elf_close(file);
	else
		quest->entry->binary.file = file;
}

static void search_vdso(const struct quest *quest)
{
	const bool usual = has_host_word_size(quest);
	struct pp_buf image = { 0 };

	if (usual || quest->module.build_id)
		try_vdso(quest, pp_host_vdso());
	if (!usual && !quest->entry->binary.file) {
		pp_host_vdso32(&image);
		try_vdso(quest, pp_buf_view(&image));
	}
	pp_buf_free(&image);
}

/* A file on this machine is preferred, for it may have lines. Without a build-id, the copy tells
 * whether that is the right one. */
static void try_embedded(const struct quest *quest)
{
	struct entry *entry = quest->entry;
	struct pp_binary *binary = &entry->binary;
	struct pp_error error = { "" };

	if (binary->file && quest->module.build_id)
		return;

	struct pp_elf *copy = pp_embedded_open(quest->binaries->options.embedded, entry->key,
					       PP_PART_BINARY, entry->path, &error);

	if (copy && quest->module.build_id && difference(quest, copy, true)) {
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

static void search(const struct quest *quest)
{
	const struct pp_module *module = &quest->module;
	struct entry *entry = quest->entry;
	struct pp_error error = { "the recording does not hold its code" };

	if (module->image) {
		consider(
			quest,
			pp_elf_open_image(entry->path, pp_blob(quest->defs, module->image), &error),
			true);
	} else if (module->kind == PP_MODULE_FILE) {
		search_file(quest);
	} else if (module->kind == PP_MODULE_VDSO &&
		   (module->build_id || quest->binaries->origin.this_kernel)) {
		search_vdso(quest);
	}
	try_embedded(quest);
	if (!entry->binary.file &&
	    (module->kind == PP_MODULE_FILE || module->kind == PP_MODULE_VDSO))
		entry->binary.file =
			pp_search_build_id(&quest->binaries->options, entry->root,
					   pp_buf_view(&entry->build_id), PP_WANT_CODE);
	if (!entry->binary.file && !entry->binary.problem)
		entry->binary.problem =
			pp_format("%s: %s", pp_string(quest->defs, module->name), error.text);
}

static void search_kernel(const struct quest *quest, const char *release)
{
	const struct pp_search_options *options = &quest->binaries->options;
	struct entry *entry = quest->entry;

	if (quest->module.kind == PP_MODULE_KMOD && (quest->module.build_id || options->symfs)) {
		char *path = pp_format("%s%s", entry->root, entry->path);

		if (strstr(pp_basename(path), ".ko."))
			consider(quest, pp_elf_open_compressed(path), true);
		try_path(quest, path, true);
	}
	if (!quest->module.build_id)
		return;
	for (size_t i = 0; quest->module.kind == PP_MODULE_KERNEL && i < PP_VMLINUX_PLACES; i++)
		try_path(quest, pp_vmlinux_path(entry->root, release, i), true);
	if (!entry->binary.file) {
		entry->binary.file = pp_search_build_id(
			options, entry->root, pp_buf_view(&entry->build_id), PP_WANT_DEBUG);
		entry->debug_sought = true;
	}
}

static struct entry *create_entry(const struct quest *quest, size_t index)
{
	const char *symfs = quest->binaries->options.symfs;
	struct pp_bytes path = pp_blob(quest->defs, quest->module.path);
	struct entry *entry = pp_alloc(1, sizeof(*entry));

	if (path.size > strlen(DELETED) &&
	    !strcmp((const char *)path.data + path.size - strlen(DELETED), DELETED))
		path.size -= strlen(DELETED);
	entry->binary.index = index;
	entry->path = pp_strndup((const char *)path.data, path.size);
	entry->root = pp_strdup(symfs ? symfs : "");
	entry->key = pp_embedded_key(quest->defs, quest->module);
	pp_buf_bytes(&entry->build_id, pp_blob(quest->defs, quest->module.build_id));
	return entry;
}

/* A module is looked for again once the recording has brought a file for it. */
static uint64_t embedded_serial(const struct pp_embedded *embedded, const struct pp_defs *defs,
				struct pp_module module)
{
	if (pp_embedded_is_empty(embedded))
		return 0;

	char *key = pp_embedded_key(defs, module);
	const uint64_t serial = pp_embedded_serial(embedded, key, PP_PART_BINARY) +
				pp_embedded_serial(embedded, key, PP_PART_DEBUG);

	free(key);
	return serial;
}

/* Fills in the quest. True if its entry is new, and so has to be searched for. */
static bool begin_quest(struct quest *quest, struct pp_binaries *binaries,
			const struct pp_defs *defs, pp_id id, bool kernel)
{
	const struct pp_module module = pp_module(defs, id);
	struct pp_buf *key = &binaries->key;

	key->size = 0;
	pp_buf_counted(key, pp_blob(defs, module.path));
	pp_buf_counted(key, pp_blob(defs, module.name));
	pp_buf_counted(key, pp_blob(defs, module.build_id));
	pp_buf_le64(key, module.inode);
	pp_buf_le64(key, module.generation);
	pp_buf_le64(key, module.mtime);
	pp_buf_le64(key, module.image ? pp_hash_bytes(pp_blob(defs, module.image)) : module.kind);
	pp_buf_le64(key, module.build_id ? 0 : binaries->origin.written);
	pp_buf_byte(key, module.kind == PP_MODULE_VDSO && binaries->origin.this_kernel);
	pp_buf_byte(key, kernel);
	pp_buf_le64(key, embedded_serial(binaries->options.embedded, defs, module));

	const size_t index = pp_pool_intern(&binaries->identities, pp_buf_view(key)) - 1;
	struct entry **entry = &PP_VEC_EXTEND(&binaries->found, index + 1)[index];
	const bool fresh = !*entry;

	*quest = (struct quest){ binaries, defs, id, module };
	if (fresh)
		*entry = create_entry(quest, index);
	quest->entry = *entry;
	quest->entry->wanted = true;
	quest->entry->of_kernel = kernel;
	return fresh;
}

static const struct pp_binary *end_quest(const struct quest *quest)
{
	struct pp_binary *binary = &quest->entry->binary;

	if (binary->file) {
		free(binary->problem);
		binary->problem = NULL;
		binary->mismatched = false;
	}
	return binary;
}

const struct pp_binary *pp_binaries_find(struct pp_binaries *binaries, const struct pp_defs *defs,
					 pp_id module)
{
	struct quest quest;

	if (begin_quest(&quest, binaries, defs, module, false))
		search(&quest);
	return end_quest(&quest);
}

const struct pp_binary *pp_binaries_find_kernel(struct pp_binaries *binaries,
						const struct pp_defs *defs, pp_id module,
						const char *release, const char *path)
{
	struct quest quest;

	if (!begin_quest(&quest, binaries, defs, module, true))
		return &quest.entry->binary;
	if (path)
		try_path(&quest, pp_strdup(path), true);
	else
		search_kernel(&quest, release);
	return end_quest(&quest);
}

static struct pp_elf *open_embedded(const struct pp_binaries *binaries, const struct entry *entry,
				    const char *key, enum pp_part part)
{
	struct pp_error ignored;

	return pp_embedded_open(binaries->options.embedded, key, part, entry->path, &ignored);
}

/* This machine's file may be a stripped one of the same build. */
static void offer_embedded_debug_file(const struct pp_binaries *binaries, struct entry *entry,
				      enum pp_part part)
{
	if (entry->debug && pp_elf_has_dwarf(entry->debug))
		return;

	struct pp_elf *copy = open_embedded(binaries, entry, entry->key, part);
	const bool belongs =
		copy && (!entry->build_id.size || !copy->build_id.size ||
			 pp_build_id_matches(pp_buf_view(&entry->build_id), copy->build_id));

	if (belongs && (pp_elf_has_dwarf(copy) ||
			(!entry->debug && pp_elf_section(copy->elf, ".symtab", NULL)))) {
		pp_elf_close(entry->debug);
		entry->debug = copy;
	} else {
		pp_elf_close(copy);
	}
}

const struct pp_elf *pp_binaries_debug_file(struct pp_binaries *binaries,
					    const struct pp_binary *binary)
{
	struct entry *entry = binaries->found.items[binary->index];

	if (binary->file && pp_elf_has_dwarf(binary->file))
		return binary->file;
	if (!entry->debug_sought)
		entry->debug = binary->file ? pp_search_debug_file(&binaries->options, entry->root,
								   entry->path, binary->file)
					    : pp_search_build_id(&binaries->options, entry->root,
								 pp_buf_view(&entry->build_id),
								 PP_WANT_DEBUG);
	if (!entry->copies_sought)
		offer_embedded_debug_file(binaries, entry, PP_PART_DEBUG);
	if (!entry->copies_sought && !entry->is_copy)
		offer_embedded_debug_file(binaries, entry, PP_PART_BINARY);
	entry->debug_sought = entry->copies_sought = true;
	return entry->debug;
}

const struct pp_elf *pp_binaries_dwz_file(struct pp_binaries *binaries,
					  const struct pp_binary *binary)
{
	struct entry *entry = binaries->found.items[binary->index];
	const struct pp_elf *debug = pp_binaries_debug_file(binaries, binary);

	if (entry->dwz || !debug)
		return entry->dwz;

	struct pp_cursor link = pp_cursor_over(
		pp_elf_section_bytes(pp_elf_section(debug->elf, ".gnu_debugaltlink", NULL)), false);
	const char *path = pp_cursor_c_string(&link);
	const struct pp_bytes build_id = pp_cursor_bytes(&link, pp_cursor_left(&link));

	if (!path[0])
		return NULL;

	char *key = pp_embedded_build_id_key(build_id);

	entry->dwz = open_embedded(binaries, entry, key, PP_PART_DWZ);
	if (!entry->dwz)
		entry->dwz =
			pp_search_dwz_file(&binaries->options, entry->root, debug, path, build_id);
	free(key);
	return entry->dwz;
}

const struct pp_elf *pp_binaries_package(struct pp_binaries *binaries,
					 const struct pp_binary *binary)
{
	struct entry *entry = binaries->found.items[binary->index];
	const struct pp_elf *debug = pp_binaries_debug_file(binaries, binary);

	if (debug && !entry->package)
		entry->package = open_embedded(binaries, entry, entry->key, PP_PART_PACKAGE);
	if (debug && !entry->package)
		entry->package =
			pp_search_package(&binaries->options, entry->path, binary->file, debug);
	return entry->package;
}
