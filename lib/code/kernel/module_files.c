#include "code/kernel/module_files.h"

#include "base/file.h"
#include "code/elf/file.h"

#include <sys/utsname.h>

void pp_module_name_of(struct pp_buf *name, const char *path)
{
	const char *base = pp_basename(path), *suffix = strstr(base, ".ko");

	for (; *base && base != suffix; base++)
		pp_buf_byte(name, *base == '-' ? '_' : (uint8_t)*base);
}

/* A line reads "kernel/fs/xfs/xfs.ko.xz: kernel/lib/libcrc32c.ko.xz". Only its path is kept. */
static void read_index(struct pp_module_index *index)
{
	struct pp_buf lines = { 0 };
	struct utsname host = { 0 };

	uname(&host);
	index->directory = pp_format("/lib/modules/%s", host.release);

	char *path = pp_format("%s/modules.dep", index->directory);

	if (pp_read_file(path, &lines) == 0 && pp_buf_c_string(&lines)) {
		for (char *rest = (char *)lines.data, *line; (line = strsep(&rest, "\n"));) {
			pp_buf_add(&index->text, line, strcspn(line, ":"));
			pp_buf_byte(&index->text, '\0');
		}
	}
	pp_buf_free(&lines);
	free(path);
}

char *pp_module_path(struct pp_module_index *index, const char *name)
{
	struct pp_buf own = { 0 };
	char *found = NULL;

	if (!index->directory)
		read_index(index);
	for (size_t at = 0; !found && at < index->text.size; own.size = 0) {
		const char *path = (const char *)index->text.data + at;

		at += strlen(path) + 1;
		pp_module_name_of(&own, path);
		if (*path && !strcmp(pp_buf_c_string(&own), name))
			found = *path == '/' ? pp_strdup(path)
					     : pp_format("%s/%s", index->directory, path);
	}
	pp_buf_free(&own);
	return found;
}

void pp_module_index_free(struct pp_module_index *index)
{
	free(index->directory);
	pp_buf_free(&index->text);
	index->directory = NULL;
}

/* Empty if there is no such file. */
static struct pp_buf read_attribute(const char *name, const char *directory, const char *file)
{
	char *path = pp_format("/sys/module/%s/%s/%s", name, directory, file);
	struct pp_buf content = { 0 };

	if (strchr(name, '/') || strchr(file, '/') || pp_read_file(path, &content) < 0)
		content.size = 0;
	free(path);
	return content;
}

/* One that is built in may have a directory too, but no state. */
bool pp_module_is_loaded(const char *name)
{
	struct pp_buf state = read_attribute(name, ".", "initstate");
	const bool loaded = state.size;

	pp_buf_free(&state);
	return loaded;
}

void pp_module_build_id(struct pp_buf *out, const char *name)
{
	struct pp_buf notes = read_attribute(name, "notes", ".note.gnu.build-id");

	pp_buf_bytes(out, pp_build_id_in_notes(pp_buf_view(&notes), PP_HOST_IS_BIG_ENDIAN));
	pp_buf_free(&notes);
}

uint64_t pp_module_section_address(const char *name, const char *section)
{
	struct pp_buf text = read_attribute(name, "sections", section);
	const uint64_t address = strtoull(pp_buf_c_string(&text), NULL, 16);

	pp_buf_free(&text);
	return address;
}
