/*
 * Cache lines that cores take from each other, with who touched which part of each.
 * Accesses are kept by value, so they outlive resets and add up across streams.
 */
#pragma once

#include "stream/batch.h"

enum {
	PP_CACHE_LINE = 64
};

struct pp_access_counts {
	uint64_t loads, stores;
	uint64_t contended; /* accesses that another core's cache served: HitM or Peer */
	uint64_t remote;    /* those of them that came from another node */
	uint64_t cost;      /* the weight of them all */
};

/* What one instruction of one thread did at one address. */
struct pp_access {
	uint64_t space, line; /* equal for the same memory, whatever its address */
	uint64_t address, ip;
	int32_t pid, tid;
	struct pp_bytes comm, variable, sym, dso, srcline;
	struct pp_access_counts counts;
};

enum pp_sharing {
	PP_SHARING_FALSE =
		1,           /* a thread writes bytes that another user of the line never touches */
	PP_SHARING_TRUE = 2, /* a thread writes bytes that another uses */
};

struct pp_line {
	const struct pp_access *accesses; /* by offset, then by thread */
	size_t access_count, threads;
	struct pp_access_counts counts;
	unsigned int sharing; /* 0 if the samples show only one side */
};

/* All zero is empty. */
struct pp_contention {
	struct pp_access_counts total;
	bool has_snoops; /* the hardware tells what other caches answered */
	PP_VEC(struct pp_line) lines;
	PP_VEC(struct pp_access) accesses;
	struct pp_pool keys, names;
};

void pp_contention_free(struct pp_contention *contention);

/* Takes the loads and stores among the rows. */
void pp_contention_add(struct pp_contention *contention, const struct pp_defs *defs,
		       const struct pp_batch *records);

/*
 * Fills `lines`, the most contended first; nothing can be added afterwards. Without snoop results,
 * a line counts if one thread wrote it and another used it.
 */
void pp_contention_rank(struct pp_contention *contention);
