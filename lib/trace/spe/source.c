#include "trace/spe/source.h"

#include "base/cursor.h"
#include "stream/data_source.h"

enum {
	IMPLEMENTER_ARM = 0x41,
	IMPLEMENTER_AMPERE = 0xc0,
	PART_AMPERE_1A = 0xac4,
	IMPLEMENTER_HISILICON = 0x48,
	PART_HIP12 = 0xd06,
};

enum supplier {
	UNKNOWN,
	L1,
	L2,
	PEER_CORE,
	CLUSTER,
	SYSTEM_CACHE,
	OTHER_CHIP,
	DRAM,
	OTHER_CLUSTER,
	OTHER_SOCKET,
	REMOTE_DRAM,
	DEVICE,
	MODIFIED = 0x80, /* beside any of those: the line was dirty there */
};

enum pp_spe_design pp_spe_design_of(uint64_t midr)
{
	static const uint16_t arm_parts[] = {
		0xd0c, 0xd49, 0xd8e, 0xd40, 0xd4f, 0xd84,        /* Neoverse N1 to N3, V1 to V3 */
		0xd41, 0xd42, 0xd4b, 0xd4d, 0xd81, 0xd89, 0xd87, /* Cortex-A78 to A725 */
		0xd44, 0xd4c, 0xd4e, 0xd82, 0xd85,               /* Cortex-X1 to X925 */
	};
	const uint32_t implementer = pp_bits(midr, 31, 24), part = pp_bits(midr, 15, 4);

	for (size_t i = 0; implementer == IMPLEMENTER_ARM && i < PP_COUNT(arm_parts); i++)
		if (part == arm_parts[i])
			return PP_SPE_NEOVERSE;
	if (implementer == IMPLEMENTER_HISILICON && part == PART_HIP12)
		return PP_SPE_HIP12;
	return implementer == IMPLEMENTER_AMPERE && part == PART_AMPERE_1A ? PP_SPE_AMPERE_ONE
									   : PP_SPE_UNKNOWN_DESIGN;
}

/*
 * Version 1 is two words. Version 2 begins with its version, the header's length and two more
 * words; then for each CPU come a magic number, the CPU, a count, and that many words, MIDR first.
 */
uint64_t pp_spe_midr(struct pp_bytes params, uint32_t cpu)
{
	struct pp_cursor in = pp_cursor_over(params, false);

	pp_cursor_u64(&in);
	pp_cursor_array(&in, pp_cursor_u64(&in) - 2, 8);
	while (!in.overrun) {
		pp_cursor_u64(&in);

		const uint64_t number = pp_cursor_u64(&in);
		const struct pp_bytes words = pp_cursor_array(&in, pp_cursor_u64(&in), 8);

		if (!in.overrun && words.size && (number == cpu || cpu == UINT32_MAX))
			return pp_load_le64(words.data);
	}
	return 0;
}

static enum supplier supplier_of(uint64_t code, enum pp_spe_design design)
{
	static const uint8_t suppliers[][PP_SPE_SOURCES_KNOWN] = {
		[PP_SPE_NEOVERSE] = { [0] = L1,
				      [8] = L2,
				      PEER_CORE,
				      CLUSTER,
				      SYSTEM_CACHE,
				      CLUSTER,
				      OTHER_CHIP,
				      DRAM },
		[PP_SPE_AMPERE_ONE] = { [0] = PEER_CORE,
					[3] = SYSTEM_CACHE,
					[5] = OTHER_CHIP,
					[7] = DRAM,
					L1,
					L2 },
		[PP_SPE_HIP12] = { [0] = PEER_CORE,
				   PEER_CORE | MODIFIED,
				   SYSTEM_CACHE,
				   SYSTEM_CACHE | MODIFIED,
				   OTHER_CLUSTER,
				   OTHER_CLUSTER | MODIFIED,
				   OTHER_SOCKET,
				   OTHER_SOCKET | MODIFIED,
				   DRAM,
				   REMOTE_DRAM,
				   [13] = DEVICE,
				   [16] = L2,
				   L2 | MODIFIED,
				   L1 },
	};

	return code < PP_COUNT(suppliers[0]) ? suppliers[design][code] : UNKNOWN;
}

static struct pp_mem_source from_supplier(enum supplier supplier)
{
	static const struct pp_mem_source sources[] = {
		[L1] = { .levels = PP_MEM_L1 | PP_MEM_HIT,
			 PP_MEM_NUMBER_L1,
			 .snoop = PP_MEM_SNOOP_NONE },
		[L2] = { .levels = PP_MEM_L2 | PP_MEM_HIT,
			 PP_MEM_NUMBER_L2,
			 .snoop = PP_MEM_SNOOP_NONE },
		[PEER_CORE] = { .levels = PP_MEM_L2 | PP_MEM_HIT,
				PP_MEM_NUMBER_L2,
				.snoop = PP_MEM_SNOOP_PEER },
		[CLUSTER] = { .levels = PP_MEM_L3 | PP_MEM_HIT,
			      PP_MEM_NUMBER_L3,
			      .snoop = PP_MEM_SNOOP_PEER },
		[SYSTEM_CACHE] = { .levels = PP_MEM_L3 | PP_MEM_HIT,
				   PP_MEM_NUMBER_L3,
				   .snoop = PP_MEM_SNOOP_HIT },
		[OTHER_CHIP] = { .levels = PP_MEM_LEVEL_NA,
				 PP_MEM_NUMBER_NA,
				 .remote = 1,
				 .snoop = PP_MEM_SNOOP_PEER },
		[DRAM] = { .levels = PP_MEM_LOCAL_RAM | PP_MEM_HIT,
			   PP_MEM_NUMBER_RAM,
			   .snoop = PP_MEM_SNOOP_NONE },
		[OTHER_CLUSTER] = { .levels = PP_MEM_REMOTE_CACHE | PP_MEM_HIT,
				    PP_MEM_NUMBER_L3,
				    .snoop = PP_MEM_SNOOP_PEER },
		[OTHER_SOCKET] = { .levels = PP_MEM_FAR_CACHE,
				   PP_MEM_NUMBER_ANY_CACHE,
				   .remote = 1,
				   .snoop = PP_MEM_SNOOP_PEER },
		[REMOTE_DRAM] = { .levels = PP_MEM_REMOTE_RAM | PP_MEM_HIT,
				  PP_MEM_NUMBER_RAM,
				  .remote = 1 },
		[DEVICE] = { .levels = PP_MEM_IO | PP_MEM_HIT,
			     PP_MEM_NUMBER_IO,
			     .snoop = PP_MEM_SNOOP_NONE },
	};
	struct pp_mem_source source = sources[supplier % MODIFIED];

	if (supplier & MODIFIED)
		source.snoop = PP_MEM_SNOOP_HITM | (source.snoop & PP_MEM_SNOOP_PEER);
	return source;
}

static struct pp_mem_source from_events(uint64_t events)
{
	uint32_t levels = 0;

	if (pp_bits(events, PP_SPE_LLC_MISS, PP_SPE_LLC_ACCESS))
		levels = PP_MEM_L3 | (pp_bit(events, PP_SPE_LLC_MISS) ? PP_MEM_MISS : PP_MEM_HIT);
	else if (pp_bits(events, PP_SPE_L1D_REFILL, PP_SPE_L1D_ACCESS))
		levels = PP_MEM_L1 | (pp_bit(events, PP_SPE_L1D_REFILL) ? PP_MEM_MISS : PP_MEM_HIT);
	return (struct pp_mem_source){ .levels = levels,
				       .remote = pp_bit(events, PP_SPE_REMOTE_ACCESS) };
}

uint64_t pp_spe_data_source(struct pp_spe_access access)
{
	const uint64_t events = access.events;
	struct pp_mem_source source;

	if (access.design && access.store) /* these cores do not follow a store to where it lands */
		source = (struct pp_mem_source){ .levels = PP_MEM_LEVEL_NA,
						 PP_MEM_NUMBER_NA,
						 .snoop = PP_MEM_SNOOP_NA };
	else if (access.design && access.has_source)
		source = from_supplier(supplier_of(access.source, access.design));
	else
		source = from_events(events);
	source.op = access.store ? PP_MEM_OP_STORE : PP_MEM_OP_LOAD;
	if (pp_bits(events, PP_SPE_TLB_WALK, PP_SPE_TLB_ACCESS))
		source.tlb = PP_MEM_TLB_WALKER |
			     (pp_bit(events, PP_SPE_TLB_WALK) ? PP_MEM_TLB_MISS : PP_MEM_TLB_HIT);
	return pp_mem_source_pack(source);
}
