#include "trace/spe/layout.h"

enum {
	/* From a record's start: all that a comparison, or the load of a payload, may touch. */
	REACH = PP_SPE_LAYOUT_SIZE_MAX + sizeof(uint64_t),
	COMPARED_AT_ONCE = 64,
	RUN_MAX =
		128, /* records: they are read again for each payload, so must stay in the cache */
};

static inline uint64_t differences(const struct pp_spe_layout *layout, const uint8_t *record,
				   size_t first)
{
	typedef uint64_t words __attribute__((vector_size(16), aligned(1), may_alias));
	words found = { 0 };

#pragma GCC unroll 4
	for (size_t at = 0; at < COMPARED_AT_ONCE; at += sizeof(words))
		found |= (*(const words *)(record + first + at) &
			  *(const words *)(layout->fixed + first + at)) ^
			 *(const words *)(layout->expected + first + at);
	return found[0] | found[1];
}

static inline bool matches(const struct pp_spe_layout *layout, const uint8_t *record)
{
	return !differences(layout, record, 0) &&
	       (layout->size <= COMPARED_AT_ONCE || !differences(layout, record, COMPARED_AT_ONCE));
}

/* False if the layout depends on where the record lies. */
static bool describe(struct pp_spe_layout *layout, struct pp_bytes record)
{
	*layout = (struct pp_spe_layout){ .size = record.size };
	for (size_t at = 0; at < record.size;) {
		const struct pp_spe_packet packet = pp_spe_packet_at(
			(struct pp_bytes){ record.data + at, record.size - at }, 0);
		const enum pp_spe_part part = pp_spe_part_of(packet);
		const size_t head = packet.size - packet.payload_size;

		if (packet.type == PP_SPE_CUT || (packet.type == PP_SPE_PAD && record.data[at]))
			return false;
		memset(layout->fixed + at, 0xff, head);
		memcpy(layout->expected + at, record.data + at, head);
		if (part) {
			layout->parts |= 1u << part;
			layout->payloads[layout->payload_count++] =
				(struct pp_spe_payload){ part, (uint32_t)(at + head),
							 UINT64_MAX >>
								 (64 - 8 * packet.payload_size) };
		}
		at += packet.size;
	}
	return true;
}

void pp_spe_learn(struct pp_spe_layouts *layouts, struct pp_bytes record)
{
	struct pp_spe_layout layout;

	if (record.size > PP_SPE_LAYOUT_SIZE_MAX || !describe(&layout, record))
		return;
	for (size_t i = 0; i < PP_MIN(layouts->learnt, PP_SPE_LAYOUTS); i++)
		if (matches(&layouts->known[i], layout.expected))
			return;
	layouts->known[layouts->learnt++ % PP_SPE_LAYOUTS] = layout;
}

static const struct pp_spe_layout *layout_of(const struct pp_spe_layouts *layouts,
					     const uint8_t *record)
{
	for (size_t i = 0; i < PP_MIN(layouts->learnt, PP_SPE_LAYOUTS); i++)
		if (matches(&layouts->known[i], record))
			return &layouts->known[i];
	return NULL;
}

static void add_run(struct pp_spe_block *block, const struct pp_spe_layout *layout,
		    const uint8_t *records, size_t count)
{
	const size_t first = block->count, stride = layout->size;

	for (size_t k = 0; k < layout->payload_count; k++) {
		const struct pp_spe_payload payload = layout->payloads[k];
		uint64_t *values = block->values[payload.part] + first;

#pragma GCC unroll 4
		for (size_t i = 0; i < count; i++)
			values[i] =
				pp_load_le64(records + payload.offset + i * stride) & payload.mask;
	}
	for (size_t i = 0; i < count; i++)
		block->parts[first + i] = layout->parts;
	block->count += count;
}

size_t pp_spe_take_known(const struct pp_spe_layouts *layouts, struct pp_bytes bytes,
			 struct pp_spe_block *block)
{
	const struct pp_spe_layout *layout;
	size_t at = 0;

	while (at + REACH <= bytes.size && block->count < PP_SPE_BLOCK &&
	       (layout = layout_of(layouts, bytes.data + at))) {
		const uint8_t *run = bytes.data + at;
		const size_t room = PP_MIN(PP_SPE_BLOCK - block->count, RUN_MAX);
		size_t count = 0;

		do
			at += layout->size;
		while (++count < room && at + REACH <= bytes.size &&
		       matches(layout, bytes.data + at));
		add_run(block, layout, run, count);
	}
	return at;
}
