/* Packets that tell of an event beside the flow: PTWRITE, power, PEBS and event trace. */
#include "pt/flow_state.h"

void pp_pt_give_notice(struct pp_pt_flow *flow, struct pp_pt_notice notice, pp_id ip)
{
	if (notice.type == PP_PT_ON_PEBS) {
		pp_pt_blocks_give(&flow->blocks, &flow->walker, ip);
		return;
	}

	struct pp_pt_event *event = pp_pt_add_event(&flow->walker, notice.type);

	event->ip = notice.ip ? notice.ip : ip;
	event->data = notice.data;
	event->payload = notice.payload;
}

void pp_pt_give_notices(struct pp_pt_flow *flow, pp_id ip)
{
	for (size_t i = 0; i < flow->notice_count; i++)
		pp_pt_give_notice(flow, flow->notices[i], ip);
	flow->notice_count = 0;
}

void pp_pt_hold_notice(struct pp_pt_flow *flow, struct pp_pt_notice notice)
{
	if (flow->notice_count == PP_PT_NOTICES_MAX)
		pp_pt_give_notices(flow, 0);
	flow->notices[flow->notice_count++] = notice;
}

void pp_pt_report(struct pp_pt_flow *flow, struct pp_pt_notice notice, bool has_fup)
{
	pp_pt_hold_notice(flow, notice);
	flow->fup_is_place = has_fup;
	if (!has_fup)
		pp_pt_give_notices(flow, 0);
}

pp_id pp_pt_pass_ptwrite(struct pp_pt_flow *flow)
{
	struct pp_pt_walker *walker = &flow->walker;

	if (!pp_pt_is_walking(flow) || !pp_pt_run_to(walker, PP_PT_STOP_PTWRITE, 0) ||
	    !walker->position)
		return 0;
	return pp_pt_code_last(walker->code,
			       walker->trail->rows.items[walker->trail->rows.count - 1]);
}

static void on_control_event(struct pp_pt_flow *flow, const struct pp_pt_packet *packet)
{
	const struct pp_pt_notice notice = { PP_PT_ON_CFE, packet->payload << 8 | packet->id,
					     .data = flow->fault_address };

	flow->fault_address = 0;
	if (!packet->has_fup && pp_pt_peek(flow->walker.reader) == PP_PT_FUP)
		pp_pt_hold_notice(flow, notice);
	else
		pp_pt_report(flow, notice, packet->has_fup);
}

void pp_pt_on_event_packet(struct pp_pt_flow *flow, const struct pp_pt_packet *packet)
{
	struct pp_pt_walker *walker = &flow->walker;

	switch (packet->type) {
	case PP_PT_PTW:
		pp_pt_report(
			flow,
			(struct pp_pt_notice){ PP_PT_ON_PTWRITE, packet->payload,
					       packet->has_fup ? 0 : pp_pt_pass_ptwrite(flow) },
			packet->has_fup);
		break;
	case PP_PT_MWAIT:
	case PP_PT_PWRE:
		pp_pt_hold_notice(flow, (struct pp_pt_notice){ packet->type == PP_PT_MWAIT
								       ? PP_PT_ON_MWAIT
								       : PP_PT_ON_PWRE,
							       packet->payload });
		break;
	case PP_PT_EXSTOP:
	case PP_PT_PWRX:
		pp_pt_report(flow,
			     (struct pp_pt_notice){ packet->type == PP_PT_EXSTOP ? PP_PT_ON_EXSTOP
										 : PP_PT_ON_PWRX,
						    packet->payload },
			     packet->has_fup);
		break;
	case PP_PT_BBP:
	case PP_PT_BIP:
		if (walker->code->host->options->itrace.pebs)
			pp_pt_blocks_take(&flow->blocks, packet);
		break;
	case PP_PT_BEP:
		pp_pt_report(flow, (struct pp_pt_notice){ PP_PT_ON_PEBS }, packet->has_fup);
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
