/* Packets that tell of an event beside the flow: PTWRITE, power, PEBS and event trace. */
#include "trace/pt/flow_state.h"

void pp_pt_emit_event(struct pp_pt_flow *flow, struct pp_pt_pending pending, pp_id ip)
{
	if (pending.type == PP_PT_ON_PEBS) {
		pp_pt_pebs_items_emit(&flow->blocks, &flow->walker, ip);
		return;
	}

	struct pp_pt_event *event = pp_pt_add_event(&flow->walker, pending.type);

	event->ip = pending.ip ? pending.ip : ip;
	event->data = pending.data;
	event->payload = pending.payload;
}

void pp_pt_flush_pending(struct pp_pt_flow *flow, pp_id ip)
{
	for (size_t i = 0; i < flow->pending_count; i++)
		pp_pt_emit_event(flow, flow->pending[i], ip);
	flow->pending_count = 0;
}

void pp_pt_defer_event(struct pp_pt_flow *flow, struct pp_pt_pending pending)
{
	if (flow->pending_count == PP_PT_PENDING_MAX)
		pp_pt_flush_pending(flow, 0);
	flow->pending[flow->pending_count++] = pending;
}

void pp_pt_report(struct pp_pt_flow *flow, struct pp_pt_pending pending, bool has_fup)
{
	pp_pt_defer_event(flow, pending);
	flow->fup_is_place = has_fup;
	if (!has_fup)
		pp_pt_flush_pending(flow, 0);
}

pp_id pp_pt_pass_ptwrite(struct pp_pt_flow *flow)
{
	struct pp_pt_walker *walker = &flow->walker;

	if (!pp_pt_is_walking(flow) || !pp_pt_run_to(walker, PP_PT_STOP_PTWRITE, 0) ||
	    !walker->position)
		return 0;
	return pp_pt_code_last(walker->code,
			       walker->result->rows.items[walker->result->rows.count - 1]);
}

static void on_control_event(struct pp_pt_flow *flow, const struct pp_pt_packet *packet)
{
	const struct pp_pt_pending pending = { PP_PT_ON_CFE, packet->payload << 8 | packet->id,
					       .data = flow->fault_address };

	flow->fault_address = 0;
	if (!packet->has_fup && pp_pt_peek(flow->walker.reader) == PP_PT_FUP)
		pp_pt_defer_event(flow, pending);
	else
		pp_pt_report(flow, pending, packet->has_fup);
}

void pp_pt_on_event_packet(struct pp_pt_flow *flow, const struct pp_pt_packet *packet)
{
	struct pp_pt_walker *walker = &flow->walker;

	switch (packet->type) {
	case PP_PT_PTW:
		pp_pt_report(
			flow,
			(struct pp_pt_pending){ PP_PT_ON_PTWRITE, packet->payload,
						packet->has_fup ? 0 : pp_pt_pass_ptwrite(flow) },
			packet->has_fup);
		break;
	case PP_PT_MWAIT:
	case PP_PT_PWRE:
		pp_pt_defer_event(flow, (struct pp_pt_pending){ packet->type == PP_PT_MWAIT
									? PP_PT_ON_MWAIT
									: PP_PT_ON_PWRE,
								packet->payload });
		break;
	case PP_PT_EXSTOP:
	case PP_PT_PWRX:
		pp_pt_report(flow,
			     (struct pp_pt_pending){ packet->type == PP_PT_EXSTOP ? PP_PT_ON_EXSTOP
										  : PP_PT_ON_PWRX,
						     packet->payload },
			     packet->has_fup);
		break;
	case PP_PT_BBP:
	case PP_PT_BIP:
		if (walker->code->host->options->itrace.pebs)
			pp_pt_pebs_items_take(&flow->blocks, packet);
		break;
	case PP_PT_BEP:
		pp_pt_report(flow, (struct pp_pt_pending){ PP_PT_ON_PEBS }, packet->has_fup);
		break;
	case PP_PT_EVD:
		if (packet->id == 0)
			flow->fault_address = pp_pt_code_data(walker->code, &walker->view,
							      walker->mode, packet->payload);
		break;
	case PP_PT_CFE:
		on_control_event(flow, packet);
		break;
	case PP_PT_TRIG:
		flow->fup_is_place |= packet->has_fup;
		break;
	default:
		break;
	}
}

void pp_pt_forget_packets(struct pp_pt_flow *flow)
{
	pp_pt_flush_pending(flow, 0);
	flow->fup_is_place = flow->aborting = flow->overflowed = false;
	flow->async_from = 0;
	pp_pt_pebs_items_clear(&flow->blocks);
}
