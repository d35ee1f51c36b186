/* The files that go with a binary: its debug file, and that one's dwz file and package. */
#include "code/elf/lookup.h"

#include "base/cursor.h"
#include "code/elf/embedded.h"

static struct pp_elf *open_embedded(const struct pp_binaries *binaries,
				    const struct pp_binary_entry *entry, const char *key,
				    enum pp_part part)
{
	struct pp_error ignored;

	return pp_embedded_open(binaries->options.embedded, key, part, entry->path, &ignored);
}

/* This machine's file may be a stripped one of the same build. */
static void offer_embedded_debug_file(const struct pp_binaries *binaries,
				      struct pp_binary_entry *entry, enum pp_part part)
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
	struct pp_binary_entry *entry = binaries->found.items[binary->index];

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
	struct pp_binary_entry *entry = binaries->found.items[binary->index];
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
	struct pp_binary_entry *entry = binaries->found.items[binary->index];
	const struct pp_elf *debug = pp_binaries_debug_file(binaries, binary);

	if (debug && !entry->package)
		entry->package = open_embedded(binaries, entry, entry->key, PP_PART_PACKAGE);
	if (debug && !entry->package)
		entry->package =
			pp_search_package(&binaries->options, entry->path, binary->file, debug);
	return entry->package;
}
