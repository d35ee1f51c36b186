/* Packets that tell the processor's state: PSB, OVF, MODE, PIP and timing. */
#include "trace/pt/flow_state.h"

void pp_pt_lose_packets(struct pp_pt_flow *flow)
{
	pp_pt_lose_flow(&flow->walker, PP_PT_UNDECODABLE, "bytes that are no packet");
	pp_pt_forget_packets(flow);
	flow->synchronised = false;
	/* A damaged packet may have swallowed the start of a PSB. */
	flow->walker.reader.at = flow->walker.packet - flow->searched > PP_PT_PACKET_MAX
					 ? flow->walker.packet - PP_PT_PACKET_MAX
					 : flow->searched;
}

static void set_flag(struct pp_pt_flow *flow, uint32_t flag, bool on)
{
	flow->next_flags = (flow->next_flags & ~flag) | (on ? flag : 0);
}

static void take_exec_mode(struct pp_pt_flow *flow, uint64_t payload)
{
	flow->next_mode.bits = payload & PP_PT_MODE_64 ? 64 : payload & PP_PT_MODE_32 ? 32 : 16;
	set_flag(flow, PP_BRANCH_INTR_DISABLE,
		 flow->walker.params->event_trace && !(payload & PP_PT_MODE_IF));
}

void pp_pt_on_exec_mode(struct pp_pt_flow *flow, uint64_t payload)
{
	take_exec_mode(flow, payload);
	if (!flow->enabled)
		return;
	if ((flow->next_flags ^ flow->walker.flags) & PP_BRANCH_INTR_DISABLE)
		pp_pt_defer_event(flow, (struct pp_pt_pending){ PP_PT_ON_IFLAG,
								!!(payload & PP_PT_MODE_IF) });
	/* That of an interrupt would have come first, so this FUP is that of a CLI, STI or POPF. */
	flow->fup_is_place |= pp_pt_peek(flow->walker.reader) == PP_PT_FUP;
}

void pp_pt_on_transaction(struct pp_pt_flow *flow, uint64_t payload)
{
	set_flag(flow, PP_BRANCH_IN_TX, payload & PP_PT_MODE_IN_TX);
	if (pp_pt_peek(flow->walker.reader) != PP_PT_FUP || flow->overflowed)
		return;
	flow->aborting = payload & PP_PT_MODE_TX_ABORT;
	if (!flow->aborting)
		pp_pt_report(flow, (struct pp_pt_pending){ PP_PT_ON_TRANSACTION }, true);
}

void pp_pt_on_page_table(struct pp_pt_flow *flow, uint64_t payload)
{
	const bool guest = payload & PP_PT_PIP_GUEST, was_guest = flow->next_mode.guest;

	if (flow->walker.pip_rows != flow->walker.result->rows.count)
		flow->walker.pips = 0;
	flow->walker.pip_rows = flow->walker.result->rows.count;
	flow->walker.pips += pp_pt_is_walking(flow);
	flow->next_mode.guest = guest;
	/* Otherwise the mode changes with the TIP of the VM entry or exit. */
	if (!flow->enabled || flow->walker.params->no_branches)
		pp_pt_change_mode(flow);
	if (!guest && !was_guest)
		pp_pt_running_at_pip(&flow->walker, payload);
}

void pp_pt_on_timing(struct pp_pt_flow *flow, const struct pp_pt_packet *packet)
{
	struct pp_pt_walker *walker = &flow->walker;
	struct pp_pt_clock *clock = &walker->clock;
	const uint64_t cycles = clock->cycles;

	if (packet->type == PP_PT_CBR)
		pp_pt_emit_event(flow,
				 (struct pp_pt_pending){ PP_PT_ON_CBR, packet->payload & 0xff }, 0);
	if (packet->type == PP_PT_TSC)
		flow->guest_tsc = flow->next_mode.guest &&
				  !pp_pt_is_host_tsc(walker->params, walker->input->reference,
						     pp_pt_clock_whole_tsc(clock, packet->payload));
	if (flow->guest_tsc && (packet->type == PP_PT_TSC || packet->type == PP_PT_TMA))
		return;
	pp_pt_clock_update(clock, walker->params, packet);
	/* Cycles tell the time while tracing is off, but no traced instruction used them. */
	if (!flow->enabled)
		clock->cycles = cycles;
}

void pp_pt_on_overflow(struct pp_pt_flow *flow)
{
	pp_pt_lose_flow(&flow->walker, PP_PT_OVERFLOW, "the CPU's trace buffer overflowed");
	pp_pt_forget_packets(flow);
	flow->overflowed = true;
	flow->enabled = false;
	flow->walker.last_ip = 0;
	set_flag(flow, PP_BRANCH_IN_TX, false);
}

static void start_at_psb(struct pp_pt_flow *flow, const struct pp_pt_psb *psb)
{
	struct pp_pt_walker *walker = &flow->walker;
	const struct pp_pt_clock before = walker->clock;

	if (psb->clock.tsc)
		walker->clock = psb->clock;
	if (before.tsc - walker->clock.tsc <= PP_PT_SLIP_MAX)
		walker->clock.tsc = before.tsc;
	walker->clock.cycles = before.cycles + (psb->has_ip ? psb->clock.cycles : 0);
	walker->clock.ratio = psb->clock.ratio;
	walker->last_ip = psb->ip;
	pp_pt_forget_packets(flow);
	if (psb->has_mode)
		take_exec_mode(flow, psb->exec_mode);
	set_flag(flow, PP_BRANCH_IN_TX, psb->in_tx);
	if (psb->pip)
		flow->next_mode.guest = psb->pip & PP_PT_PIP_GUEST;
	pp_pt_change_mode(flow);
	pp_pt_running_at_psb(walker, psb);
	pp_pt_emit_event(flow, (struct pp_pt_pending){ PP_PT_ON_PSB },
			 psb->has_ip ? pp_pt_location_of(walker, psb->ip) : 0);
	if (psb->clock.ratio)
		pp_pt_emit_event(flow, (struct pp_pt_pending){ PP_PT_ON_CBR, psb->clock.ratio }, 0);
	/* The hardware compresses no return whose call came before the PSB. */
	pp_pt_forget_flow(walker);
	/* Erratum BDM70: there may be a FUP although tracing is only about to be enabled. */
	flow->enabled = psb->has_ip && pp_pt_peek(walker->reader) != PP_PT_TIP_PGE;
	if (flow->enabled && flow->detail != PP_PT_PSB_ADDRESSES && !walker->params->no_branches)
		pp_pt_begin(flow, PP_PT_ON_RESUME, psb->ip);
	if (psb->has_ip && flow->detail != PP_PT_EVERY_INSTRUCTION)
		pp_pt_name_address(flow, psb->ip);
}

void pp_pt_on_psb(struct pp_pt_flow *flow)
{
	struct pp_pt_walker *walker = &flow->walker;
	struct pp_pt_psb psb;

	walker->reader.at = walker->packet;
	flow->searched = walker->packet + 2;
	if (!pp_pt_read_psb(&walker->reader, walker->params, walker->input->reference, &psb)) {
		if (walker->reader.end - walker->reader.at < PP_PT_PACKET_MAX &&
		    flow->end == walker->reader.end)
			walker->reader.at = flow->end;
		else
			pp_pt_lose_packets(flow);
		return;
	}
	if (psb.has_ip && !pp_pt_reach(flow, psb.ip))
		pp_pt_lose_flow(walker, PP_PT_UNDECODABLE, PP_PT_NO_FIT);
	else if (!psb.has_ip && walker->position && !psb.overflowed)
		pp_pt_add_event(walker, PP_PT_ON_CUT);
	if (walker->packet >= flow->end)
		return;
	start_at_psb(flow, &psb);
	flow->synchronised = flow->detail != PP_PT_PSB_ADDRESSES;
}
