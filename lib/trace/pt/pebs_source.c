#include "trace/pt/pebs_source.h"

#include "base/parse.h"
#include "stream/data_source.h"

#include <linux/perf_event.h>

enum core {
	GRACEMONT,
	CRESTMONT,
	CORES,
};

enum {
	MEM_LOADS = 0x5d0,
	MEM_STORES = 0x6d0,
	SNOOP_FORWARD = 1 << 5,
	NONE = PERF_MEM_SNOOP_NONE,
	MISS = PERF_MEM_SNOOP_MISS,
	HIT = PERF_MEM_SNOOP_HIT,
	HITM = PERF_MEM_SNOOP_HITM,
};

static enum core core_of(const char *cpuid)
{
	if (pp_starts_with(cpuid, "GenuineIntel,6,190,"))
		return GRACEMONT;
	return pp_starts_with(cpuid, "GenuineIntel,6,175,") ||
			       pp_starts_with(cpuid, "GenuineIntel,6,182,")
		       ? CRESTMONT
		       : CORES;
}

/* Who served a load, by the four bits that encode it. */
static struct pp_mem_source served_by(enum core core, size_t code)
{
	static const struct server {
		uint16_t level;
		uint8_t number, snoop;
		bool remote;
	} common[16] = {
		{ 0, PERF_MEM_LVLNUM_L3, PERF_MEM_SNOOP_NA },
		{ PERF_MEM_LVL_L1, PERF_MEM_LVLNUM_L1, NONE },
		{ PERF_MEM_LVL_LFB, PERF_MEM_LVLNUM_LFB, NONE },
		{ PERF_MEM_LVL_L2, PERF_MEM_LVLNUM_L2, NONE },
		{ PERF_MEM_LVL_L3, PERF_MEM_LVLNUM_L3, NONE },
		[9] = { PERF_MEM_LVL_REM_CCE1, PERF_MEM_LVLNUM_L3, HITM, true },
		[14] = { PERF_MEM_LVL_IO, PERF_MEM_LVLNUM_NA, NONE },
		{ PERF_MEM_LVL_UNC, PERF_MEM_LVLNUM_NA, NONE },
	}, memory[CORES][4] = { /* codes 10 to 13 */
		{ { PERF_MEM_LVL_LOC_RAM, PERF_MEM_LVLNUM_RAM, HIT },
		  { PERF_MEM_LVL_REM_RAM1, PERF_MEM_LVLNUM_L3, HIT, true },
		  { PERF_MEM_LVL_LOC_RAM, PERF_MEM_LVLNUM_RAM, NONE | MISS },
		  { PERF_MEM_LVL_REM_RAM1, PERF_MEM_LVLNUM_RAM, NONE | MISS, true } },
		{ { PERF_MEM_LVL_LOC_RAM, PERF_MEM_LVLNUM_RAM, NONE },
		  { 0, PERF_MEM_LVLNUM_RAM, NONE, true },
		  { 0, PERF_MEM_LVLNUM_RAM, SNOOP_FORWARD, true },
		  { 0, PERF_MEM_LVLNUM_RAM, HITM, true } },
	};
	/* Codes 5 to 8 are hits in L3 after a snoop. */
	static const uint8_t snoops[CORES][4] = { { HIT, HITM, HITM, SNOOP_FORWARD },
						  { MISS, HIT, SNOOP_FORWARD, HITM } };
	struct server server = code >= 10 && code <= 13 ? memory[core][code - 10] : common[code];

	if (code >= 5 && code <= 8)
		server = (struct server){ PERF_MEM_LVL_L3, PERF_MEM_LVLNUM_L3,
					  snoops[core][code - 5] };
	return (struct pp_mem_source){ .levels = server.level | (code ? PP_MEM_HIT : PP_MEM_MISS),
				       .level_number = server.number,
				       .remote = server.remote,
				       .snoop = server.snoop };
}

uint64_t pp_pebs_source(const char *cpuid, uint64_t config, uint64_t info)
{
	const enum core core = core_of(cpuid);

	if (core == CORES || ((uint16_t)config != MEM_LOADS && (uint16_t)config != MEM_STORES))
		return pp_mem_source_pack((struct pp_mem_source){ .op = PP_MEM_OP_NA,
								  .levels = PP_MEM_LEVEL_NA,
								  .level_number = PP_MEM_NUMBER_NA,
								  .snoop = PP_MEM_SNOOP_NA,
								  .lock = PERF_MEM_LOCK_NA,
								  .tlb = PERF_MEM_TLB_NA });

	const uint64_t flags = info >> (core == GRACEMONT ? 4 : 5);
	struct pp_mem_source source = served_by(core, info & 15);

	source.op = (uint16_t)config == MEM_STORES ? PP_MEM_OP_STORE : PP_MEM_OP_LOAD;
	source.lock = pp_bit(flags, 0) ? PERF_MEM_LOCK_LOCKED : 0;
	source.tlb = PERF_MEM_TLB_L2 |
		     (pp_bit(flags, 1) ? PERF_MEM_TLB_MISS : PERF_MEM_TLB_HIT | PERF_MEM_TLB_L1);
	source.blocked = pp_bit(flags, 2) ? PERF_MEM_BLK_DATA : PERF_MEM_BLK_NA;
	return pp_mem_source_pack(source);
}
