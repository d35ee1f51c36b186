#include "base/memo.h"

void pp_memo_free(struct pp_memo *memo)
{
	PP_VEC_FREE(&memo->dense);
	pp_map_free(&memo->sparse);
	memo->count = 0;
}

uint32_t pp_memo_set(struct pp_memo *memo, uint32_t id, uint32_t end, uint32_t value)
{
	memo->count++;
	if (id >= memo->dense.count && pp_is_dense(memo->count, end)) {
		PP_VEC_EXTEND(&memo->dense, end);
		for (size_t i = 0; i < memo->sparse.entries.count; i++)
			memo->dense.items[memo->sparse.entries.items[i].key] =
				(uint32_t)memo->sparse.entries.items[i].value;
		pp_map_free(&memo->sparse);
	}
	if (id < memo->dense.count)
		memo->dense.items[id] = value;
	else
		*pp_map_at(&memo->sparse, id, 0) = value;
	return value;
}
