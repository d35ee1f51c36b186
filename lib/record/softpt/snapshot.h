/* The latest trace of all threads, as one CPU's buffer would hold it when it overwrites itself. */
#pragma once

#include "base/buf.h"
#include "record/softpt/task.h"

struct pp_soft_chunk {
	struct pp_soft_task task;
	uint32_t buffer;
	uint64_t offset, clock;
	struct pp_buf bytes;
};

/* All zero but for the limit is empty. */
struct pp_soft_snapshot {
	size_t limit, size;
	size_t first; /* those before it are gone */
	PP_VEC(struct pp_soft_chunk) chunks;
};

void pp_soft_snapshot_free(struct pp_soft_snapshot *snapshot);

/* Copies the chunk's bytes, and drops the oldest beyond the limit. */
void pp_soft_snapshot_add(struct pp_soft_snapshot *snapshot, struct pp_soft_chunk chunk);
