#include "trace/pt/flow.h"

#include "trace/pt/flow_state.h"

static void on_packet(struct pp_pt_flow *flow, const struct pp_pt_packet *packet)
{
	struct pp_pt_walker *walker = &flow->walker;

	switch (packet->type) {
	case PP_PT_TNT:
		pp_pt_on_bits(flow, packet->payload);
		break;
	case PP_PT_TIP:
	case PP_PT_TIP_PGE:
	case PP_PT_TIP_PGD:
	case PP_PT_FUP:
		pp_pt_on_ip_packet(flow, packet);
		break;
	case PP_PT_MODE_EXEC:
		pp_pt_on_exec_mode(flow, packet->payload);
		break;
	case PP_PT_MODE_TSX:
		pp_pt_on_transaction(flow, packet->payload);
		break;
	case PP_PT_PIP:
		pp_pt_on_page_table(flow, packet->payload);
		break;
	case PP_PT_SYNC:
		pp_pt_on_psb(flow);
		break;
	case PP_PT_OVF:
		pp_pt_on_overflow(flow);
		break;
	case PP_PT_BAD:
		pp_pt_lose_packets(flow);
		break;
	case PP_PT_STOP:
		pp_pt_add_event(walker, PP_PT_ON_CUT);
		pp_pt_forget_flow(walker);
		break;
	default:
		if (pp_pt_is_timing(packet->type))
			pp_pt_on_timing(flow, packet);
		else
			pp_pt_on_event_packet(flow, packet);
	}
}

static bool is_ordinary(const struct pp_pt_flow *flow)
{
	const struct pp_pt_walker *walker = &flow->walker;

	return pp_pt_is_walking(flow) && !flow->async_from && !flow->pending_count &&
	       !walker->reader.item_size && walker->mode.bits == flow->next_mode.bits &&
	       walker->mode.guest == flow->next_mode.guest;
}

/* Returns false when there is nothing more to decode. */
static bool advance(struct pp_pt_flow *flow)
{
	struct pp_pt_walker *walker = &flow->walker;
	struct pp_pt_reader *reader = &walker->reader;
	struct pp_pt_packet packet;

	if (!flow->synchronised) {
		reader->at = pp_pt_find_psb(reader->at, reader->end);
		if (!reader->at)
			return false;
		flow->synchronised = true;
	} else if (is_ordinary(flow) && flow->end - reader->at > PP_PT_PACKET_MAX &&
		   walker->clock.tsc < walker->view_until) {
		pp_pt_run_fast(walker, flow->end - PP_PT_PACKET_MAX);
	}
	if (walker->clock.tsc >= walker->view_until)
		pp_pt_update_view(walker, flow->enabled);
	walker->packet = reader->at;
	if (reader->at > flow->end) {
		pp_pt_lose_packets(flow);
		return false;
	}
	if (!pp_pt_read(reader, &packet))
		return false;
	on_packet(flow, &packet);
	return walker->packet < flow->end;
}

void pp_pt_follow(struct pp_pt_cache *cache, const struct pp_pt_input *input,
		  enum pp_pt_detail detail, struct pp_pt_result *result)
{
	const uint8_t *start = input->bytes.data;
	struct pp_pt_flow flow = {
		.walker = { cache, cache->code, cache->code->params, input, result,
			    .reader = { start, start + input->bytes.size }, .packet = start,
			    .clock.reference = input->reference, .view_until = UINT64_MAX,
			    .mode = { 64 } },
		.detail = detail,
		.end = start + input->size,
		.searched = start,
		.next_mode = { 64 },
	};

	result->rows.count = result->ticks.count = result->events.count = 0;
	while (advance(&flow))
		continue;
	pp_pt_forget_packets(&flow);
	flow.walker.packet = flow.end;
	/* A recording's snapshot may well be too short to hold one. */
	if (flow.searched == start && cache->code->params->bare)
		pp_pt_lose_flow(&flow.walker, PP_PT_UNDECODABLE,
				"no PSB packet to start from; is this Intel PT?");
	else if (input->lost)
		pp_pt_lose_flow(&flow.walker, PP_PT_LOST, "trace bytes were lost");
	else
		pp_pt_add_event(&flow.walker,
				input->size < input->bytes.size ? PP_PT_ON_PAUSE : PP_PT_ON_CUT);
	PP_VEC_PUSH(&result->ticks, (struct pp_pt_tick){ .row = UINT32_MAX });
}
