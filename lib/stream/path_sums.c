#include "stream/path_sums.h"

void pp_path_sums_free(struct pp_path_sums *sums)
{
	pp_map_free(&sums->counts);
	PP_VEC_FREE(&sums->by_path);
	PP_VEC_FREE(&sums->touched);
}

void pp_path_sums_flush(struct pp_path_sums *sums)
{
	for (size_t i = 0; i < sums->touched.count; i++) {
		const pp_id path = sums->touched.items[i];

		*pp_map_at(&sums->counts, sums->context, path) += sums->by_path.items[path];
		sums->by_path.items[path] = 0;
	}
	sums->touched.count = 0;
}

static inline __attribute__((always_inline)) void add_all(struct pp_path_sums *sums,
							  uint64_t context, const void *paths,
							  bool wide, size_t count, uint64_t times)
{
	uint64_t *by_path = sums->by_path.items;
	size_t end = sums->by_path.count;

	if (context != sums->context)
		pp_path_sums_flush(sums);
	sums->context = context;
	for (size_t i = 0; i < count; i++) {
		const size_t path = wide ? ((const uint64_t *)paths)[i] : ((const pp_id *)paths)[i];

		if (PP_UNLIKELY(path >= end || !by_path[path])) {
			by_path = PP_VEC_EXTEND(&sums->by_path, path + 1);
			end = sums->by_path.count;
			PP_VEC_PUSH(&sums->touched, (pp_id)path);
		}
		by_path[path] += times;
	}
}

void pp_path_sums_add(struct pp_path_sums *sums, uint64_t context, pp_id stack, pp_id path,
		      uint64_t times)
{
	if (stack)
		*pp_map_at(&sums->counts, context, (uint64_t)stack << 32 | path) += times;
	else
		add_all(sums, context, &path, false, 1, times);
}

void pp_path_sums_add_ids(struct pp_path_sums *sums, uint64_t context, const pp_id *paths,
			  size_t count)
{
	add_all(sums, context, paths, false, count, 1);
}

void pp_path_sums_add_values(struct pp_path_sums *sums, uint64_t context, const uint64_t *paths,
			     size_t count)
{
	add_all(sums, context, paths, true, count, 1);
}

void pp_path_sums_merge(struct pp_path_sums *sums, struct pp_path_sums *from)
{
	pp_path_sums_flush(from);
	for (size_t i = 0; i < from->counts.entries.count; i++) {
		const struct pp_map_entry entry = from->counts.entries.items[i];

		*pp_map_at(&sums->counts, entry.key, entry.subkey) += entry.value;
	}
	pp_path_sums_free(from);
}
