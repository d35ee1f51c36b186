#include "stream/meta.h"

#include <string.h>

void pp_meta_free(struct pp_meta *meta)
{
	for (size_t i = 0; i < meta->entries.count; i++) {
		free(meta->entries.items[i].key);
		free(meta->entries.items[i].value);
	}
	PP_VEC_FREE(&meta->entries);
}

static struct pp_meta_entry *find(const struct pp_meta *meta, const char *key)
{
	for (size_t i = 0; i < meta->entries.count; i++)
		if (!strcmp(meta->entries.items[i].key, key))
			return &meta->entries.items[i];
	return NULL;
}

void pp_meta_set(struct pp_meta *meta, const char *key, const char *value)
{
	struct pp_meta_entry *entry = find(meta, key);

	if (entry) {
		char *copy = pp_strdup(value);

		free(entry->value);
		entry->value = copy;
	} else if (meta->entries.count < PP_META_MAX) {
		PP_VEC_PUSH(&meta->entries,
			    (struct pp_meta_entry){ pp_strdup(key), pp_strdup(value) });
	}
}

const char *pp_meta_get(const struct pp_meta *meta, const char *key)
{
	const struct pp_meta_entry *entry = find(meta, key);

	return entry ? entry->value : "";
}

void pp_meta_combine(struct pp_meta *all, const struct pp_meta *meta, bool is_first)
{
	if (!is_first &&
	    strcmp(pp_meta_get(all, PP_META_FIXED), pp_meta_get(meta, PP_META_FIXED)) != 0)
		pp_meta_set(all, PP_META_FIXED, "");
	for (size_t i = 0; i < meta->entries.count; i++) {
		const struct pp_meta_entry entry = meta->entries.items[i];
		const struct pp_meta_entry *known = find(all, entry.key);

		pp_meta_set(all, entry.key,
			    !known || !strcmp(known->value, entry.value) ? entry.value : "");
	}
}
