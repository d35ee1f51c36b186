#include "analyze/annot/source.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"

#include <sys/stat.h>

#define UTF8_MARK "\xef\xbb\xbf"

enum {
	SOURCE_SIZE_MAX = 1 << 28
};

void pp_sources_free(struct pp_sources *sources)
{
	for (size_t i = 0; i < sources->files.count; i++) {
		pp_buf_free(&sources->files.items[i].text);
		PP_VEC_FREE(&sources->files.items[i].lines);
	}
	PP_VEC_FREE(&sources->files);
	pp_pool_free(&sources->paths);
}

/* Frees `path`. */
static bool try_path(char *path, struct pp_buf *text, struct stat *status)
{
	text->size = 0;

	const bool read = !pp_is_special_file(path) && stat(path, status) == 0 &&
			  status->st_size > 0 && status->st_size < SOURCE_SIZE_MAX &&
			  pp_read_file(path, text) == 0;

	free(path);
	return read;
}

/* What follows a prefix of whole components, or NULL. */
static const char *after_prefix(const char *path, const char *prefix, size_t length)
{
	while (length && prefix[length - 1] == '/')
		length--;
	return !strncmp(path, prefix, length) && (!path[length] || path[length] == '/')
		       ? path + length
		       : NULL;
}

bool pp_find_moved_source(const struct pp_source_search *search, const char *path,
			  struct pp_buf *text)
{
	struct stat status;

	for (size_t i = 0; i < search->map_count; i++) {
		const char *map = search->maps[i], *equals = strchrnul(map, '=');
		const char *rest = after_prefix(path, map, (size_t)(equals - map));

		if (rest && *equals && try_path(pp_format("%s%s", equals + 1, rest), text, &status))
			return true;
	}
	/* The longest tail of the path that some directory has. */
	for (const char *tail = path; tail; tail = strchr(tail, '/')) {
		tail += strspn(tail, "/");
		for (size_t i = 0; i < search->directory_count; i++)
			if (try_path(pp_format("%s/%s", search->directories[i], tail), text,
				     &status))
				return true;
	}
	return search->symfs && try_path(pp_format("%s/%s", search->symfs, path), text, &status);
}

/* Lines end as they do for compilers: with LF, CR LF or CR. */
static void split_lines(struct pp_source_file *file)
{
	const char *text = pp_buf_c_string(&file->text);
	const size_t size = file->text.size;

	for (size_t at = pp_starts_with(text, UTF8_MARK) ? strlen(UTF8_MARK) : 0; at < size;) {
		size_t end = at;

		while (end < size && text[end] != '\n' && text[end] != '\r')
			end++;
		PP_VEC_PUSH(&file->lines, (struct pp_bytes){ file->text.data + at, end - at });
		at = end + (text[end] == '\r' && text[end + 1] == '\n' ? 2 : 1);
	}
}

static void load(struct pp_sources *sources, struct pp_source_file *file, const char *path,
		 uint64_t built)
{
	struct stat status;

	file->found = pp_find_moved_source(&sources->search, path, &file->text);
	if (!file->found && (file->found = try_path(pp_strdup(path), &file->text, &status)) &&
	    built && status.st_mtime > (time_t)(built / PP_SECOND) + 1)
		pp_notes_addf(
			sources->notes, PP_LEVEL_WARNING, "changed-source", 0,
			"%s is newer than its binary, so the lines shown may be the wrong ones",
			path);
	if (file->found)
		split_lines(file);
	else
		pp_notes_addf(
			sources->notes, PP_LEVEL_INFO, "missing-source", 1,
			"source files were not found; give --source-dir DIR or --prefix-map OLD=NEW");
}

struct pp_bytes pp_source_line(struct pp_sources *sources, const char *path, uint32_t line,
			       uint64_t built)
{
	if (!*path)
		return (struct pp_bytes){ 0 };

	const size_t index = pp_pool_intern(&sources->paths, pp_bytes_of(path)) - 1;
	const bool is_new = index == sources->files.count;
	struct pp_source_file *file = &PP_VEC_EXTEND(&sources->files, index + 1)[index];

	if (is_new)
		load(sources, file, path, built);
	return line && line <= file->lines.count ? file->lines.items[line - 1]
						 : (struct pp_bytes){ 0 };
}
