#include "code/elf/binaries.h"

#include "code/elf/embedded.h"
#include "code/elf/lookup.h"

#define DELETED " (deleted)"

enum {
	MANY = 256,
};

struct pp_binaries *pp_binaries_create(const struct pp_search_options *options)
{
	struct pp_binaries *binaries = pp_alloc(1, sizeof(*binaries));

	binaries->options = *options;
	return binaries;
}

static void destroy_entry(struct pp_binary_entry *entry)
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
	pp_notes_free(&binaries->changes);
	free(binaries);
}

static void find_changes(struct pp_binaries *binaries)
{
	for (size_t i = 0; i < binaries->found.count; i++) {
		struct pp_binary_entry *entry = binaries->found.items[i];

		if (!entry || entry->changed)
			continue;

		const struct pp_elf *files[] = { entry->binary.file, entry->debug, entry->dwz,
						 entry->package };

		for (size_t k = 0; k < PP_COUNT(files); k++) {
			if (!files[k] || !pp_elf_has_changed(files[k]))
				continue;
			entry->changed = true;
			pp_notes_addf(
				&binaries->changes, PP_LEVEL_LOSS, "changed-binary", 0,
				"%s was overwritten while it was being read, so what was taken from it may be wrong; run again with the recorded file",
				files[k]->path);
		}
	}
}

void pp_binaries_note_changes(struct pp_binaries *binaries, struct pp_notes *notes)
{
	find_changes(binaries);
	pp_notes_add_all(notes, &binaries->changes);
	pp_notes_free(&binaries->changes);
}

bool pp_binaries_are_many(const struct pp_binaries *binaries)
{
	return binaries->found.count - binaries->found_before >= MANY;
}

bool pp_binary_is_idle(const struct pp_binary *binary)
{
	const struct pp_binary_entry *entry = (const struct pp_binary_entry *)binary;

	return !entry->wanted && !entry->of_kernel;
}

void pp_binaries_close_idle(struct pp_binaries *binaries)
{
	find_changes(binaries);
	for (size_t i = 0; i < binaries->found.count; i++) {
		struct pp_binary_entry **entry = &binaries->found.items[i];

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

static struct pp_binary_entry *create_entry(const struct pp_lookup *lookup, size_t index)
{
	const char *symfs = lookup->binaries->options.symfs;
	struct pp_bytes path = pp_blob(lookup->defs, lookup->module.path);
	struct pp_binary_entry *entry = pp_alloc(1, sizeof(*entry));

	if (path.size > strlen(DELETED) &&
	    !strcmp((const char *)path.data + path.size - strlen(DELETED), DELETED))
		path.size -= strlen(DELETED);
	entry->binary.index = index;
	entry->path = pp_strndup((const char *)path.data, path.size);
	entry->root = pp_strdup(symfs ? symfs : "");
	entry->key = pp_embedded_key(lookup->defs, lookup->module);
	pp_buf_bytes(&entry->build_id, pp_blob(lookup->defs, lookup->module.build_id));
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

/* Fills in the lookup. True if its entry is new, and so has to be searched for. */
static bool begin_lookup(struct pp_lookup *lookup, struct pp_binaries *binaries,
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
	struct pp_binary_entry **entry = &PP_VEC_EXTEND(&binaries->found, index + 1)[index];
	const bool fresh = !*entry;

	*lookup = (struct pp_lookup){ binaries, defs, id, module };
	if (fresh)
		*entry = create_entry(lookup, index);
	lookup->entry = *entry;
	lookup->entry->wanted = true;
	lookup->entry->of_kernel = kernel;
	return fresh;
}

static const struct pp_binary *end_lookup(const struct pp_lookup *lookup)
{
	struct pp_binary *binary = &lookup->entry->binary;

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
	struct pp_lookup lookup;

	if (begin_lookup(&lookup, binaries, defs, module, false))
		pp_look_up_binary(&lookup);
	return end_lookup(&lookup);
}

const struct pp_binary *pp_binaries_find_kernel(struct pp_binaries *binaries,
						const struct pp_defs *defs, pp_id module,
						const char *release, const char *path)
{
	struct pp_lookup lookup;

	if (begin_lookup(&lookup, binaries, defs, module, true))
		pp_look_up_kernel(&lookup, release, path);
	return end_lookup(&lookup);
}
