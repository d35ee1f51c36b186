#include "trace/spe/describe.h"

#include <inttypes.h>

static void add_if(struct pp_buf *out, bool condition, const char *word)
{
	if (condition)
		pp_buf_printf(out, " %s", word);
}

void pp_spe_describe_events(struct pp_buf *out, uint64_t events)
{
	static const char *const names[] = {
		"EXCEPTION-GEN", "RETIRED",          "L1D-ACCESS",
		"L1D-REFILL",    "TLB-ACCESS",       "TLB-REFILL",
		"NOT-TAKEN",     "MISPRED",          "LLC-ACCESS",
		"LLC-REFILL",    "REMOTE-ACCESS",    "ALIGNMENT",
		[16] = "TXN",    "SVE-PARTIAL-PRED", "SVE-EMPTY-PRED",
		"L2D-ACCESS",    "L2D-MISS",         "HITM",
		"LFB",           "SNOOPED",          "STREAMING-SVE",
		"SMCU",
	};
	const size_t start = out->size;

	for (unsigned int bit = 0; bit < PP_COUNT(names); bit++)
		if (names[bit] && pp_bit(events, bit))
			pp_buf_printf(out, "%s%s", out->size > start ? " " : "", names[bit]);
}

static unsigned int vector_length(uint64_t payload)
{
	return 32u << pp_bits(payload, 6, 4);
}

static void describe_other(struct pp_buf *out, uint64_t payload)
{
	if ((payload & 0x89) == 0x08) {
		pp_buf_printf(out, "SVE-OTHER EVLEN %u", vector_length(payload));
		add_if(out, pp_bit(payload, 1), "FP");
		add_if(out, pp_bit(payload, 2), "PRED");
	} else if ((payload & 0x89) == 0x88) {
		pp_buf_printf(out, "SME-OTHER ETS %u",
			      128u << (pp_bits(payload, 6, 4) << 1 | pp_bits(payload, 2, 2)));
		add_if(out, pp_bit(payload, 1), "FP");
	} else {
		pp_buf_text(out, "OTHER");
		add_if(out, pp_bit(payload, 2), "ASE");
		add_if(out, pp_bit(payload, 1), "FP");
		add_if(out, true, pp_bit(payload, 0) ? "COND-SELECT" : "INSN-OTHER");
	}
}

static void describe_load_store(struct pp_buf *out, uint64_t payload)
{
	static const struct {
		uint8_t subclass;
		const char *name;
	} subclasses[] = {
		{ 0x00, "GP-REG" },    { 0x04, "SIMD-FP" }, { 0x10, "UNSPEC-REG" },
		{ 0x14, "MTE-TAG" },   { 0x20, "MEMCPY" },  { 0x24, "MEMSET" },
		{ 0x30, "NV-SYSREG" }, { 0x40, "GCS" },     { 0x44, "GCS COMM" },
	};

	pp_buf_text(out, pp_bit(payload, 0) ? "ST" : "LD");
	if ((payload & 0xe2) == 0x02) {
		add_if(out, pp_bit(payload, 2), "AT");
		add_if(out, pp_bit(payload, 3), "EXCL");
		add_if(out, pp_bit(payload, 4), "AR");
	}
	for (size_t i = 0; i < PP_COUNT(subclasses); i++)
		add_if(out, (payload & 0xfe) == subclasses[i].subclass, subclasses[i].name);
	if ((payload & 0x0a) == 0x08) {
		pp_buf_printf(out, " EVLEN %u", vector_length(payload));
		add_if(out, pp_bit(payload, 2), "PRED");
		add_if(out, pp_bit(payload, 7), "SG");
	}
}

static void describe_branch(struct pp_buf *out, uint64_t payload)
{
	static const char *const roles[] = { "", " CR-BL", " CR-RET", " CR-NON-BL-RET" };

	pp_buf_text(out, "B");
	add_if(out, pp_bit(payload, 0), "COND");
	add_if(out, pp_bit(payload, 1), "IND");
	add_if(out, pp_bit(payload, 2), "GCS");
	pp_buf_text(out, roles[pp_bits(payload, 4, 3)]);
}

void pp_spe_describe_operation(struct pp_buf *out, uint32_t class, uint64_t payload)
{
	if (class == PP_SPE_OTHER)
		describe_other(out, payload);
	else if (class == PP_SPE_LOAD_STORE)
		describe_load_store(out, payload);
	else if (class == PP_SPE_BRANCH)
		describe_branch(out, payload);
	else
		pp_buf_printf(out, "OP-TYPE 0x%" PRIx64 " (%u)", payload, class);
}

static void describe_address(struct pp_buf *out, uint32_t index, uint64_t payload)
{
	const uint32_t part = PP_SPE_PC + index;
	const uint64_t address = pp_spe_low_bytes(payload);

	if (part == PP_SPE_VIRTUAL)
		pp_buf_printf(out, "VA 0x%" PRIx64, payload);
	else if (part == PP_SPE_PHYSICAL)
		pp_buf_printf(out, "PA 0x%" PRIx64 " ns=%d ch=%d pat=%x", address,
			      pp_bit(payload, 63), pp_bit(payload, 62), pp_bits(payload, 59, 56));
	else if (part <= PP_SPE_PREVIOUS_TARGET)
		pp_buf_printf(out, "%s 0x%" PRIx64 " el%u ns=%d",
			      part == PP_SPE_PC       ? "PC"
			      : part == PP_SPE_TARGET ? "TGT"
						      : "PBT",
			      address, pp_spe_exception_level(payload), pp_bit(payload, 63));
	else
		pp_buf_printf(out, "ADDR 0x%" PRIx64 " (%u)", payload, index);
}

static void describe_counter(struct pp_buf *out, uint32_t index, uint64_t payload)
{
	static const char *const names[] = { "TOT", "ISSUE", "XLAT" };

	pp_buf_printf(out, "LAT %" PRIu64, payload);
	if (index < PP_COUNT(names))
		pp_buf_printf(out, " %s", names[index]);
}

void pp_spe_describe(struct pp_buf *out, struct pp_spe_packet packet)
{
	switch (packet.type) {
	case PP_SPE_BAD:
	case PP_SPE_CUT:
		pp_buf_text(out, "Bad packet!");
		break;
	case PP_SPE_PAD:
		pp_buf_text(out, "PAD");
		break;
	case PP_SPE_END:
		pp_buf_text(out, "END");
		break;
	case PP_SPE_TIMESTAMP:
		pp_buf_printf(out, "TS %" PRIu64, packet.payload);
		break;
	case PP_SPE_EVENTS:
		pp_buf_text(out, "EV ");
		pp_spe_describe_events(out, packet.payload);
		out->size -= out->data[out->size - 1] == ' ';
		break;
	case PP_SPE_SOURCE:
		pp_buf_printf(out, "DATA-SOURCE %" PRIu64, packet.payload);
		break;
	case PP_SPE_CONTEXT:
		pp_buf_printf(out, "CONTEXT 0x%" PRIx64 " el%u", packet.payload, packet.index + 1);
		break;
	case PP_SPE_OPERATION:
		pp_spe_describe_operation(out, packet.index, packet.payload);
		break;
	case PP_SPE_ADDRESS:
		describe_address(out, packet.index, packet.payload);
		break;
	case PP_SPE_COUNTER:
		describe_counter(out, packet.index, packet.payload);
		break;
	}
}
