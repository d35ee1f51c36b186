#include "trace/pt/pebs_items.h"

#include "trace/pt/walker.h"

void pp_pt_pebs_items_take(struct pp_pt_pebs_items *blocks, const struct pp_pt_packet *packet)
{
	static const uint8_t by_type[32] = {
		[1] = 1 + PP_PT_REGISTERS,  [4] = 1 + PP_PT_BASICS,     [5] = 1 + PP_PT_MEMORY,
		[8] = 1 + PP_PT_BRANCHES_0, [9] = 2 + PP_PT_BRANCHES_0, [10] = 3 + PP_PT_BRANCHES_0,
		[16] = 1 + PP_PT_XMM,
	};

	if (packet->type == PP_PT_BBP) {
		blocks->open = by_type[packet->id];
		if (blocks->open == 1 + PP_PT_REGISTERS)
			blocks->narrow = packet->payload & PP_PT_BBP_NARROW;
	} else if (blocks->open) {
		pp_pt_set_item(blocks, blocks->open - 1u, packet->id, packet->payload);
	}
}

static bool is_code_address(size_t block, size_t item)
{
	return block >= PP_PT_BRANCHES_0 && block < PP_PT_XMM &&
	       item % PP_PT_BRANCH_ITEMS != PP_PT_BRANCH_ITEMS - 1;
}

static size_t emit_items(const struct pp_pt_pebs_items *blocks, struct pp_pt_walker *walker)
{
	size_t count = 0;

	for (size_t block = 0; block < PP_PT_BLOCKS; block++) {
		for (uint32_t left = blocks->present[block]; left; left &= left - 1, count++) {
			const size_t item = (size_t)__builtin_ctz(left);
			const uint64_t value = blocks->values[block][item];
			const pp_id ip =
				is_code_address(block, item) ? pp_pt_location_of(walker, value) : 0;
			struct pp_pt_event *event = pp_pt_add_event(walker, PP_PT_ON_ITEM);

			event->item = (uint32_t)(block * PP_PT_BLOCK_ITEMS + item);
			event->payload = value;
			event->ip = ip;
		}
	}
	return count;
}

void pp_pt_pebs_items_emit(struct pp_pt_pebs_items *blocks, struct pp_pt_walker *walker, pp_id ip)
{
	pp_id data = 0;

	if (pp_pt_has_item(blocks, PP_PT_BASICS, PP_PT_BASIC_IP))
		ip = pp_pt_location_of(walker, blocks->values[PP_PT_BASICS][PP_PT_BASIC_IP]);
	else if (pp_pt_has_item(blocks, PP_PT_REGISTERS, PP_PT_REGISTER_IP))
		ip = pp_pt_location_of(walker, blocks->values[PP_PT_REGISTERS][PP_PT_REGISTER_IP]);
	if (pp_pt_has_item(blocks, PP_PT_MEMORY, PP_PT_MEMORY_ADDRESS))
		data = pp_pt_code_data(walker->code, &walker->view, walker->mode,
				       blocks->values[PP_PT_MEMORY][PP_PT_MEMORY_ADDRESS]);

	const size_t count = emit_items(blocks, walker);
	struct pp_pt_event *event = pp_pt_add_event(walker, PP_PT_ON_PEBS);

	event->ip = ip ? ip : event->at;
	event->data = data;
	event->item = (uint32_t)count;
	event->payload = blocks->narrow;
	pp_pt_pebs_items_clear(blocks);
}
