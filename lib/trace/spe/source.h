/* Who served an SPE record's load or store, as the data source word of other memory samples. */
#pragma once

#include "trace/spe/packet.h"

/* Each design numbers its data sources in its own way. */
enum pp_spe_design {
	PP_SPE_UNKNOWN_DESIGN, /* only the events tell the level */
	PP_SPE_NEOVERSE,       /* and Arm's recent Cortex cores */
	PP_SPE_AMPERE_ONE,
	PP_SPE_HIP12,
};

enum pp_spe_design pp_spe_design_of(uint64_t midr);

/* The MIDR of a CPU, from the words of AUXTRACE_INFO; 0 if they do not say. */
uint64_t pp_spe_midr(struct pp_bytes params, uint32_t cpu);

/* What a record tells of its load or store. */
struct pp_spe_access {
	enum pp_spe_design design;
	uint32_t store, has_source; /* 0 or 1 */
	uint64_t source, events;    /* the payloads, or 0 */
};

uint64_t pp_spe_data_source(struct pp_spe_access access);

enum {
	PP_SPE_SOURCES_KNOWN = 19, /* no design has a higher number that means anything to us */
};

/* Never 0, and equal only for accesses with the same data source. */
static inline uint32_t pp_spe_access_key(struct pp_spe_access access)
{
	return (uint32_t)(access.events & ((2u << PP_SPE_REMOTE_ACCESS) - 1)) << 10 |
	       (uint32_t)PP_MIN(access.source, PP_SPE_SOURCES_KNOWN) << 5 | access.design << 3 |
	       access.has_source << 2 | access.store << 1 | 1;
}
