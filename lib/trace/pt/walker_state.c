/* The part of the walker that runs no code: its events, and the meaning of its addresses. */
#include "trace/pt/walker.h"

struct pp_pt_event *pp_pt_add_event(struct pp_pt_walker *walker, enum pp_pt_event_type type)
{
	struct pp_pt_result *result = walker->result;

	PP_VEC_PUSH(&result->events,
		    (struct pp_pt_event){
			    .row = result->rows.count,
			    .type = type,
			    .flags = walker->flags,
			    .cycles = (uint32_t)walker->clock.cycles,
			    .at = walker->awaiting_tip
					  ? 0
					  : pp_pt_at(walker->code, walker->position)->location,
			    .thread = walker->view.thread,
			    .tsc = walker->clock.tsc,
			    .offset = walker->input->offset +
				      (uint64_t)(walker->packet - walker->input->bytes.data),
		    });
	return &result->events.items[result->events.count - 1];
}

PP_COLD uint32_t pp_pt_find_position(struct pp_pt_walker *walker, uint64_t address)
{
	struct pp_pt_target *slot = pp_pt_target_slot(walker->cache, address, walker->context);

	*slot = (struct pp_pt_target){
		address, pp_pt_code_position(walker->code, &walker->view, walker->mode, address),
		walker->context
	};
	return slot->position;
}

uint32_t pp_pt_find_anew(struct pp_pt_walker *walker, uint32_t position)
{
	return position ? pp_pt_position_of(walker, pp_pt_at(walker->code, position)->address) : 0;
}

void pp_pt_relocate(struct pp_pt_walker *walker)
{
	const uint32_t context = walker->view.space << 3 | (uint32_t)walker->mode.bits / 32 << 1 |
				 walker->mode.guest;

	if (context == walker->context)
		return;
	walker->context = context;
	walker->position = pp_pt_find_anew(walker, walker->position);
	for (size_t i = 1; i <= walker->returns.top; i++)
		walker->returns.positions[i] =
			pp_pt_find_anew(walker, walker->returns.positions[i]);
}
