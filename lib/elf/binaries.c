#include "elf/binaries.h"

#include "elf/host.h"

struct pp_binaries {
	struct pp_search_options options;
	struct pp_pool identities;
	PP_VEC(struct pp_binary *) found; /* by id in `identities`, less 1 */
	struct pp_buf key;
};

struct pp_binaries *pp_binaries_create(const struct pp_search_options *options)
{
	struct pp_binaries *binaries = pp_alloc(1, sizeof(*binaries));

	binaries->options = *options;
	return binaries;
}

void pp_binaries_destroy(struct pp_binaries *binaries)
{
	if (!binaries)
		return;
	for (size_t i = 0; i < binaries->found.count; i++) {
		pp_elf_close(binaries->found.items[i]->file);
		free(binaries->found.items[i]->problem);
		free(binaries->found.items[i]);
	}
	PP_VEC_FREE(&binaries->found);
	pp_pool_free(&binaries->identities);
	pp_buf_free(&binaries->key);
	free(binaries);
}

/* Under --symfs the file is a copy, so only a build-id can be checked. */
static bool is_recorded_file(const struct pp_elf *file, const struct pp_defs *defs,
			     struct pp_module module, bool copy)
{
	if (module.build_id)
		return pp_build_id_matches(pp_blob(defs, module.build_id), file->build_id);
	return copy || !file->inode ||
	       ((!module.inode || module.inode == file->inode) &&
		(!module.mtime || module.mtime == file->mtime));
}

static void search(const struct pp_binaries *binaries, struct pp_binary *binary,
		   const struct pp_defs *defs, struct pp_module module)
{
	const char *symfs = binaries->options.symfs, *recorded = pp_string(defs, module.path);
	char *path = symfs ? pp_format("%s%s%s", symfs, recorded[0] == '/' ? "" : "/", recorded)
			   : pp_strdup(recorded);
	struct pp_error error;

	if (module.image)
		binary->file = pp_elf_open_image(recorded, pp_blob(defs, module.image), &error);
	else if (module.kind == PP_MODULE_VDSO && module.build_id && pp_host_vdso().size)
		binary->file = pp_elf_open_image(recorded, pp_host_vdso(), &error);
	else if (module.kind == PP_MODULE_FILE)
		binary->file = pp_elf_open(path, &error);
	else
		pp_error_set(&error, "the recording does not hold its code");
	if (!binary->file) {
		binary->problem =
			module.kind == PP_MODULE_FILE
				? pp_format(
					  "%s: %s; give a copy of the recorded machine's files with --symfs DIR",
					  path, error.text)
				: pp_format("%s: %s", pp_string(defs, module.name), error.text);
	} else if (!is_recorded_file(binary->file, defs, module, symfs != NULL)) {
		binary->problem = pp_format(
			"%s: not the file that was recorded (its %s differs); give the right one with --symfs DIR",
			binary->file->path, module.build_id ? "build-id" : "inode or time");
		binary->mismatched = true;
		pp_elf_close(binary->file);
		binary->file = NULL;
	}
	free(path);
}

const struct pp_binary *pp_binaries_find(struct pp_binaries *binaries, const struct pp_defs *defs,
					 pp_id id)
{
	const struct pp_module module = pp_module(defs, id);
	struct pp_buf *key = &binaries->key;

	key->size = 0;
	pp_buf_counted(key, pp_blob(defs, module.path));
	pp_buf_counted(key, pp_blob(defs, module.name));
	pp_buf_counted(key, pp_blob(defs, module.build_id));
	pp_buf_le64(key, module.inode);
	pp_buf_le64(key, module.mtime);
	pp_buf_le64(key, module.image ? pp_hash_bytes(pp_blob(defs, module.image)) : module.kind);

	const size_t index = pp_pool_intern(&binaries->identities, pp_buf_view(key)) - 1;

	if (index == binaries->found.count) {
		struct pp_binary *binary = pp_alloc(1, sizeof(*binary));

		binary->index = index;
		search(binaries, binary, defs, module);
		PP_VEC_PUSH(&binaries->found, binary);
	}
	return binaries->found.items[index];
}
