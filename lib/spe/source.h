/* Who served an SPE record's load or store, as the data source word of other memory samples. */
#pragma once

#include "spe/packet.h"

/* Each design numbers its data sources in its own way. */
enum pp_spe_design {
	PP_SPE_UNKNOWN_DESIGN, /* only the events tell the level */
	PP_SPE_NEOVERSE,       /* and Arm's recent Cortex cores */
	PP_SPE_AMPERE_ONE,
};

enum pp_spe_design pp_spe_design_of(uint64_t midr);

/* The MIDR of a CPU, from the words of AUXTRACE_INFO; 0 if they do not say. */
uint64_t pp_spe_midr(struct pp_bytes params, uint32_t cpu);

/* `record` must be a load or a store. */
uint64_t pp_spe_data_source(const struct pp_spe_record *record, enum pp_spe_design design);
