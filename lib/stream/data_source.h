/*
 * The data source word of perf_event_open(2): what a memory access was, and who served it.
 *
 * A level has two encodings: the old one is a set of bits, the new one a number with a remote flag
 * and a hop count. Either or both may be present, and the new one wins. The constants are ours,
 * since the host's kernel headers may be older than the recording.
 */
#pragma once

#include "base/buf.h"

enum pp_mem_op {
	PP_MEM_OP_NA = 1,
	PP_MEM_OP_LOAD = 2,
	PP_MEM_OP_STORE = 4,
};

enum pp_mem_level_bit {
	PP_MEM_LEVEL_NA = 1 << 0,
	PP_MEM_HIT = 1 << 1,
	PP_MEM_MISS = 1 << 2,
	PP_MEM_L1 = 1 << 3,
	PP_MEM_L2 = 1 << 5,
	PP_MEM_L3 = 1 << 6,
	PP_MEM_LOCAL_RAM = 1 << 7,
	PP_MEM_REMOTE_RAM = 1 << 8,
	PP_MEM_FAR_RAM = 1 << 9,
	PP_MEM_REMOTE_CACHE = 1 << 10,
	PP_MEM_FAR_CACHE = 1 << 11,
	PP_MEM_IO = 1 << 12,
};

enum pp_mem_level_number {
	PP_MEM_NUMBER_L1 = 1,
	PP_MEM_NUMBER_L2 = 2,
	PP_MEM_NUMBER_L3 = 3,
	PP_MEM_NUMBER_IO = 10,
	PP_MEM_NUMBER_ANY_CACHE = 11,
	PP_MEM_NUMBER_RAM = 13,
	PP_MEM_NUMBER_NA = 15,
};

/* The word's `snoop` and `snoopx` as one set. */
enum pp_mem_snoop {
	PP_MEM_SNOOP_NA = 1 << 0,
	PP_MEM_SNOOP_NONE = 1 << 1,
	PP_MEM_SNOOP_HIT = 1 << 2,
	PP_MEM_SNOOP_HITM = 1 << 4,
	PP_MEM_SNOOP_PEER = 1 << 6,
};

enum pp_mem_tlb {
	PP_MEM_TLB_HIT = 1 << 1,
	PP_MEM_TLB_MISS = 1 << 2,
	PP_MEM_TLB_WALKER = 1 << 5,
};

struct pp_mem_source {
	uint32_t op, levels, level_number, remote, hops, snoop, lock, tlb, blocked;
};

struct pp_mem_source pp_mem_source_unpack(uint64_t word);

static inline uint64_t pp_mem_source_pack(struct pp_mem_source source)
{
	return source.op | (uint64_t)source.levels << 5 | (uint64_t)(source.snoop & 0x1f) << 19 |
	       (uint64_t)source.lock << 24 | (uint64_t)source.tlb << 26 |
	       (uint64_t)source.level_number << 33 | (uint64_t)source.remote << 37 |
	       (uint64_t)(source.snoop >> 5) << 38 | (uint64_t)source.blocked << 40 |
	       (uint64_t)source.hops << 43;
}

/* Whether another node served the access, in either encoding. */
bool pp_mem_is_remote(struct pp_mem_source source);

/* These append perf's words, such as "L3 miss", or "N/A". */
void pp_mem_describe_op(struct pp_buf *out, struct pp_mem_source source);
void pp_mem_describe_level(struct pp_buf *out, struct pp_mem_source source);
void pp_mem_describe_snoop(struct pp_buf *out, struct pp_mem_source source);
void pp_mem_describe_tlb(struct pp_buf *out, struct pp_mem_source source);
void pp_mem_describe_lock(struct pp_buf *out, struct pp_mem_source source);
void pp_mem_describe_blocked(struct pp_buf *out, struct pp_mem_source source);
