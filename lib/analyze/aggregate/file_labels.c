#include "analyze/aggregate/file_labels.h"

#include "base/file.h"

void pp_file_labels_free(struct pp_file_labels *labels)
{
	pp_pool_free(&labels->paths);
	pp_map_free(&labels->latest);
	PP_VEC_FREE(&labels->files);
}

const char *pp_file_path(const struct pp_file_labels *labels, uint32_t file)
{
	return (const char *)pp_pool_get(&labels->paths, file).data;
}

static uint64_t hash_base_name(const char *path)
{
	return pp_hash_bytes(pp_bytes_of(pp_basename(path)));
}

/* How many whole components two paths have in common at their ends. */
static size_t common_components(const char *a, const char *b)
{
	size_t i = strlen(a), k = strlen(b), count = 0;

	for (; i && k && a[i - 1] == b[k - 1]; i--, k--)
		count += a[i - 1] == '/';
	return count + ((!i || a[i - 1] == '/') && (!k || b[k - 1] == '/'));
}

uint32_t pp_file_labels_add(struct pp_file_labels *labels, const char *path, bool *changed)
{
	const uint32_t fresh = pp_pool_end(&labels->paths),
		       id = pp_pool_intern(&labels->paths, pp_bytes_of(path));

	if (id != fresh)
		return id;

	uint64_t *latest = pp_map_at(&labels->latest, hash_base_name(path), 0);
	struct pp_labelled_file *files = PP_VEC_EXTEND(&labels->files, (size_t)id + 1);

	files[id].earlier = (uint32_t)*latest;
	*latest = id;
	for (uint32_t other = files[id].earlier; other; other = files[other].earlier) {
		const size_t common = common_components(path, pp_file_path(labels, other));

		*changed |= common > files[other].directories;
		files[other].directories = PP_MAX(files[other].directories, common);
		files[id].directories = PP_MAX(files[id].directories, common);
	}
	return id;
}

struct pp_bytes pp_file_label_prefix(const struct pp_file_labels *labels, uint32_t file)
{
	const char *path = pp_file_path(labels, file), *end = pp_basename(path), *start = end;

	for (size_t left = labels->files.items[file].directories; left && start > path; left--)
		for (start--; start > path && start[-1] != '/';)
			start--;
	return (struct pp_bytes){ (const uint8_t *)start, (size_t)(end - start) };
}

/* NULL if no file has its base name. */
static const char *closest(const struct pp_file_labels *labels, const char *path)
{
	const char *best = NULL;

	for (uint32_t file = (uint32_t)pp_map_get(&labels->latest, hash_base_name(path), 0); file;
	     file = labels->files.items[file].earlier) {
		const char *other = pp_file_path(labels, file);

		if (!strcmp(path, other))
			return other;
		if (!best || common_components(path, other) >= common_components(path, best))
			best = other;
	}
	return best;
}

const char *pp_file_counterpart(const struct pp_file_labels *known,
				const struct pp_file_labels *run, const char *path)
{
	const char *candidate = closest(known, path),
		   *back = candidate ? closest(run, candidate) : NULL;

	return back && !strcmp(back, path) ? candidate : path;
}
