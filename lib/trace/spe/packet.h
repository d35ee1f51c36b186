/* The packets of Arm's Statistical Profiling Extension, and the records that they make up. */
#pragma once

#include "base/buf.h"

enum pp_spe_type {
	PP_SPE_BAD,
	PP_SPE_CUT, /* the bytes end within it */
	PP_SPE_PAD, /* padding or alignment */
	PP_SPE_END,
	PP_SPE_TIMESTAMP,
	PP_SPE_EVENTS,
	PP_SPE_SOURCE,
	PP_SPE_CONTEXT,
	PP_SPE_OPERATION,
	PP_SPE_ADDRESS,
	PP_SPE_COUNTER,
};

struct pp_spe_packet {
	enum pp_spe_type type;
	uint32_t index; /* which address, counter or context; the class of an operation */
	size_t size;
	uint64_t payload;
	size_t payload_size; /* the last bytes of `size` */
};

/* `bytes` is not empty. `offset` is their place in the buffer, which alignment depends on. */
struct pp_spe_packet pp_spe_packet_at(struct pp_bytes bytes, uint64_t offset);

enum pp_spe_class {
	PP_SPE_OTHER,
	PP_SPE_LOAD_STORE,
	PP_SPE_BRANCH,
};

/* Bit numbers in the events packet. */
enum pp_spe_event {
	PP_SPE_L1D_ACCESS = 2,
	PP_SPE_L1D_REFILL = 3,
	PP_SPE_TLB_ACCESS = 4,
	PP_SPE_TLB_WALK = 5,
	PP_SPE_NOT_TAKEN = 6,
	PP_SPE_MISPREDICTED = 7,
	PP_SPE_LLC_ACCESS = 8,
	PP_SPE_LLC_MISS = 9,
	PP_SPE_REMOTE_ACCESS = 10,
	PP_SPE_IN_TRANSACTION = 16,
};

/* What a record can hold. Addresses, counters and contexts are in the order of their indexes. */
enum pp_spe_part {
	PP_SPE_NO_PART,
	PP_SPE_PC,
	PP_SPE_TARGET,
	PP_SPE_VIRTUAL,
	PP_SPE_PHYSICAL,
	PP_SPE_PREVIOUS_TARGET,
	PP_SPE_TOTAL_LATENCY,
	PP_SPE_ISSUE_LATENCY,
	PP_SPE_TRANSLATION_LATENCY,
	PP_SPE_CONTEXT_EL1,
	PP_SPE_CONTEXT_EL2,
	PP_SPE_OTHER_OPERATION,
	PP_SPE_MEMORY_OPERATION,
	PP_SPE_BRANCH_OPERATION,
	PP_SPE_EVENT_BITS,
	PP_SPE_DATA_SOURCE,
	PP_SPE_TIME,
	PP_SPE_PARTS,
};

enum pp_spe_part pp_spe_part_of(struct pp_spe_packet packet);

struct pp_spe_record {
	uint32_t parts; /* a bit for each one that is present */
	uint64_t values[PP_SPE_PARTS];
};

static inline bool pp_spe_has(const struct pp_spe_record *record, enum pp_spe_part part)
{
	return record->parts >> part & 1;
}

/* A bit for each enum pp_spe_class that the record has an operation packet of. */
static inline uint32_t pp_spe_classes(const struct pp_spe_record *record)
{
	return record->parts >> PP_SPE_OTHER_OPERATION & 7;
}

/* An address's top byte holds its tag or exception level; bit 55 tells which half it is in. */
static inline uint64_t pp_spe_address(uint64_t payload)
{
	return pp_sign_extend(payload, 56);
}

static inline uint64_t pp_spe_low_bytes(uint64_t payload)
{
	return payload << 8 >> 8;
}

static inline unsigned int pp_spe_exception_level(uint64_t payload)
{
	return payload >> 61 & 3;
}

/* The part that each one-byte header announces. */
struct pp_spe_parser {
	uint8_t parts[256];
};

void pp_spe_parser_init(struct pp_spe_parser *parser);

enum pp_spe_outcome {
	PP_SPE_WHOLE,
	PP_SPE_UNENDED,    /* the bytes end between two packets */
	PP_SPE_UNFINISHED, /* or within one */
	PP_SPE_DAMAGED,    /* a bad or repeated packet, or no end in sight */
};

/* Reads packets up to a timestamp or an end, and sets `size` to the bytes that they take. */
enum pp_spe_outcome pp_spe_parse(const struct pp_spe_parser *parser, struct pp_bytes bytes,
				 uint64_t offset, struct pp_spe_record *record, size_t *size);

/* How many zeros `bytes` begin with. */
size_t pp_spe_padding(struct pp_bytes bytes);
