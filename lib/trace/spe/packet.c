#include "trace/spe/packet.h"

enum {
	PACKET_MAX = 9,        /* with a header of one byte */
	RECORD_MAX = 2048 + 8, /* the architecture's limit, and room for padding in front */
};

static enum pp_spe_type indexed_type(uint8_t header)
{
	return (header & 0xf8) == 0xb0   ? PP_SPE_ADDRESS
	       : (header & 0xf8) == 0x98 ? PP_SPE_COUNTER
					 : PP_SPE_BAD;
}

static enum pp_spe_type short_type(uint8_t header)
{
	if (header == 0x71)
		return PP_SPE_TIMESTAMP;
	if ((header & 0xce) == 0x42)
		return header & 1 ? PP_SPE_SOURCE : PP_SPE_EVENTS;
	if ((header & 0xfc) == 0x64)
		return PP_SPE_CONTEXT;
	return (header & 0xfc) == 0x48 ? PP_SPE_OPERATION : indexed_type(header);
}

/* `head` bytes of header, of which the last gives the payload's size. */
static struct pp_spe_packet with_payload(struct pp_bytes bytes, size_t head, enum pp_spe_type type,
					 uint32_t index)
{
	const size_t size = (size_t)1 << (bytes.data[head - 1] >> 4 & 3);

	if (type == PP_SPE_BAD)
		return (struct pp_spe_packet){ PP_SPE_BAD, .size = 1 };
	if (bytes.size < head + size)
		return (struct pp_spe_packet){ PP_SPE_CUT, .size = 1 };
	return (struct pp_spe_packet){ type, index, head + size,
				       pp_load(bytes.data + head, size, false), size };
}

static struct pp_spe_packet extended_packet(struct pp_bytes bytes, uint64_t offset)
{
	const uint32_t low = bytes.data[0] & 0xf;
	const size_t alignment = (size_t)2 << low;
	/* Longer fills must be zeros, or one stray byte could swallow a thousand records. */
	const size_t size = low > 3 ? 2 : PP_MAX(2, alignment - offset % alignment);

	if (bytes.size < 2 || (!bytes.data[1] && bytes.size < size))
		return (struct pp_spe_packet){ PP_SPE_CUT, .size = 1 };
	if (!bytes.data[1])
		return (struct pp_spe_packet){ PP_SPE_PAD, .size = size };
	return with_payload(bytes, 2, low > 3 ? PP_SPE_BAD : indexed_type(bytes.data[1]),
			    low << 3 | (bytes.data[1] & 7));
}

struct pp_spe_packet pp_spe_packet_at(struct pp_bytes bytes, uint64_t offset)
{
	const uint8_t header = bytes.data[0];
	const enum pp_spe_type type = short_type(header);

	if (header <= 1)
		return (struct pp_spe_packet){ header ? PP_SPE_END : PP_SPE_PAD, .size = 1 };
	if (header >> 4 == 2)
		return extended_packet(bytes, offset);
	return with_payload(bytes, 1, type, header & (type >= PP_SPE_ADDRESS ? 7 : 3));
}

static enum pp_spe_part nth(uint32_t index, enum pp_spe_part first, enum pp_spe_part last)
{
	return first + index <= last ? (enum pp_spe_part)(first + index) : PP_SPE_NO_PART;
}

enum pp_spe_part pp_spe_part_of(struct pp_spe_packet packet)
{
	switch (packet.type) {
	case PP_SPE_ADDRESS:
		return nth(packet.index, PP_SPE_PC, PP_SPE_PREVIOUS_TARGET);
	case PP_SPE_COUNTER:
		return nth(packet.index, PP_SPE_TOTAL_LATENCY, PP_SPE_TRANSLATION_LATENCY);
	case PP_SPE_CONTEXT:
		return nth(packet.index, PP_SPE_CONTEXT_EL1, PP_SPE_CONTEXT_EL2);
	case PP_SPE_OPERATION:
		return nth(packet.index, PP_SPE_OTHER_OPERATION, PP_SPE_BRANCH_OPERATION);
	case PP_SPE_EVENTS:
		return PP_SPE_EVENT_BITS;
	case PP_SPE_SOURCE:
		return PP_SPE_DATA_SOURCE;
	case PP_SPE_TIMESTAMP:
		return PP_SPE_TIME;
	default:
		return PP_SPE_NO_PART;
	}
}

void pp_spe_parser_init(struct pp_spe_parser *parser)
{
	for (unsigned int header = 0; header < 256; header++) {
		const uint8_t bytes[PACKET_MAX] = { (uint8_t)header };

		parser->parts[header] = (uint8_t)pp_spe_part_of(
			pp_spe_packet_at((struct pp_bytes){ bytes, sizeof(bytes) }, 0));
	}
}

/*
 * Returns the packet's size. A core repeats a few layouts, so these branches are predicted, and
 * the next packet is read without waiting for this one's header.
 */
static inline size_t take_short_packet(const uint8_t *packet, uint64_t *payload)
{
	if ((packet[0] & 0x30) == 0x30) {
		*payload = pp_load_le64(packet + 1);
		return 9;
	}
	if (packet[0] & 0x10) {
		*payload = pp_load_le16(packet + 1);
		return 3;
	}
	if (packet[0] & 0x20) {
		*payload = pp_load_le32(packet + 1);
		return 5;
	}
	*payload = packet[1];
	return 2;
}

size_t pp_spe_padding(struct pp_bytes bytes)
{
	size_t at = 0;

	for (; at + 8 <= bytes.size; at += 8) {
		const uint64_t word = pp_load_le64(bytes.data + at);

		if (word)
			return at + (size_t)__builtin_ctzll(word) / 8;
	}
	while (at < bytes.size && !bytes.data[at])
		at++;
	return at;
}

enum pp_spe_outcome pp_spe_parse(const struct pp_spe_parser *parser, struct pp_bytes bytes,
				 uint64_t offset, struct pp_spe_record *record, size_t *size)
{
	const size_t end = PP_MIN(bytes.size, RECORD_MAX);
	uint32_t parts = 0, repeated = 0;
	size_t at = 0;
	bool ended = false;

	while (at < end && !ended) {
		const struct pp_bytes rest = { bytes.data + at, bytes.size - at };
		const uint8_t header = rest.data[0];
		enum pp_spe_part part = parser->parts[header];

		if (PP_LIKELY(part && rest.size >= PACKET_MAX)) {
			at += take_short_packet(rest.data, &record->values[part]);
		} else if (!header) {
			at += pp_spe_padding(rest);
			continue;
		} else {
			const struct pp_spe_packet packet = pp_spe_packet_at(rest, offset + at);

			if (packet.type == PP_SPE_BAD || packet.type == PP_SPE_CUT)
				return packet.type == PP_SPE_BAD ? PP_SPE_DAMAGED
								 : PP_SPE_UNFINISHED;
			part = pp_spe_part_of(packet);
			record->values[part] = packet.payload;
			at += packet.size;
			ended = packet.type == PP_SPE_END;
		}
		repeated |= parts & 1u << part;
		parts |= 1u << part;
		ended |= part == PP_SPE_TIME;
	}
	record->parts = parts;
	*size = at;
	if (repeated >> 1 || (!ended && at >= RECORD_MAX))
		return PP_SPE_DAMAGED;
	return ended ? PP_SPE_WHOLE : PP_SPE_UNENDED;
}
