/* Packets that move the flow: TNT, TIP, TIP.PGE, TIP.PGD and FUP. */
#include "trace/pt/flow_state.h"

enum {
	LOOK_AHEAD_STEPS = 1024
};

void pp_pt_change_mode(struct pp_pt_flow *flow)
{
	flow->walker.flags = flow->next_flags;
	flow->walker.mode = flow->next_mode;
	pp_pt_relocate(&flow->walker);
}

static void set_position(struct pp_pt_flow *flow, uint64_t address)
{
	flow->walker.awaiting_tip = flow->overflowed = false;
	flow->walker.position = pp_pt_position_of(&flow->walker, address);
	flow->enabled = true;
}

void pp_pt_name_address(struct pp_pt_flow *flow, uint64_t address)
{
	const pp_id location = pp_pt_location_of(&flow->walker, address);

	pp_pt_add_event(&flow->walker, PP_PT_ON_ADDRESS)->ip = location;
}

void pp_pt_begin(struct pp_pt_flow *flow, enum pp_pt_event_type type, uint64_t address)
{
	pp_pt_change_mode(flow);
	set_position(flow, address);
	pp_pt_add_event(&flow->walker, type);
	if (flow->detail != PP_PT_EVERY_INSTRUCTION)
		flow->walker.position = 0;
}

/* Goldmont's FUP for a software interrupt has the address after it. Says whether that is so. */
static bool is_after_interrupt(const struct pp_pt_walker *walker, uint64_t address)
{
	struct pp_pt_step step = { .next = walker->position, .end = PP_PT_GO_ON };

	for (size_t steps = 0; step.end == PP_PT_GO_ON && steps < LOOK_AHEAD_STEPS; steps++)
		pp_pt_block_step(walker->code, step.next, PP_PT_NO_BITS, &step);
	if (step.end != PP_PT_NEED_TIP)
		return false;

	const struct pp_pt_basic_block *last = pp_pt_at(walker->code, step.next);

	return last->kind == PP_INSN_INTERRUPT && last->address + last->size == address;
}

bool pp_pt_reach(struct pp_pt_flow *flow, uint64_t address)
{
	struct pp_pt_walker *walker = &flow->walker;

	return !walker->position ||
	       (!walker->awaiting_tip && pp_pt_run_to(walker, PP_PT_STOP_AT, address));
}

static bool is_at_vm_entry(const struct pp_pt_walker *walker)
{
	const struct pp_pt_basic_block *block = pp_pt_at(walker->code, walker->position);

	return pp_pt_code_decode(walker->code, walker->position) && block->length == 1 &&
	       block->kind == PP_INSN_VMENTRY;
}

static void on_fup(struct pp_pt_flow *flow, uint64_t address)
{
	struct pp_pt_walker *walker = &flow->walker;
	const enum pp_pt_packet_type next = pp_pt_peek(walker->reader);
	const bool is_async = !flow->fup_is_place && !flow->overflowed &&
			      (next == PP_PT_TIP || next == PP_PT_TIP_PGD);
	const bool ptwrite = flow->pending_count &&
			     flow->pending[flow->pending_count - 1].type == PP_PT_ON_PTWRITE;

	if (!pp_pt_reach(flow, address)) {
		if (flow->aborting) { /* Erratum BDM64: the TIP before an abort may be wrong. */
			set_position(flow, address);
		} else if (is_async && pp_pt_is_walking(flow) &&
			   is_after_interrupt(walker, address)) {
			pp_pt_flush_pending(flow, pp_pt_location_of(walker, address));
			return;
		} else {
			pp_pt_lose_flow(walker, PP_PT_UNDECODABLE, PP_PT_NO_FIT);
		}
	}
	/* Erratum SKD022: a VM entry that turns tracing off may have a FUP, though it did run. */
	if (is_async && next == PP_PT_TIP_PGD && !flow->aborting && pp_pt_is_walking(flow) &&
	    is_at_vm_entry(walker))
		return;
	/* Erratum APL12: there may be a FUP after an overflow although tracing is off. */
	if (!walker->position && next != PP_PT_TIP_PGE && !walker->params->no_branches &&
	    (flow->overflowed ||
	     (flow->enabled && !is_async && flow->detail == PP_PT_EVERY_INSTRUCTION))) {
		pp_pt_update_view(walker, false);
		pp_pt_begin(flow, PP_PT_ON_BEGIN, address);
	}

	const pp_id location = pp_pt_location_of(walker, address);

	if (flow->detail == PP_PT_PACKET_ADDRESSES)
		pp_pt_name_address(flow, address);
	if (ptwrite)
		pp_pt_pass_ptwrite(flow);
	if (!is_async)
		walker->flags = flow->next_flags;
	pp_pt_flush_pending(flow, location);
	flow->async_from = is_async ? location : 0;
	flow->fup_is_place = flow->overflowed = false;
	flow->aborting &= is_async;
}

static bool toggles_interrupts(const struct pp_pt_flow *flow)
{
	return (flow->walker.flags ^ flow->next_flags) & PP_BRANCH_INTR_DISABLE;
}

/* The TIP or TIP.PGD of an interrupt, an exception, an abort or a VM exit. */
static void take_async_branch(struct pp_pt_flow *flow, const uint64_t *target, bool ends)
{
	struct pp_pt_walker *walker = &flow->walker;
	const bool exits_vm = walker->mode.guest && !flow->next_mode.guest;
	const bool was_lost = !walker->position && flow->detail == PP_PT_EVERY_INSTRUCTION;
	const bool toggles = toggles_interrupts(flow);

	pp_pt_change_mode(flow);
	pp_pt_flush_pending(flow, flow->async_from);
	if (was_lost && target && !ends) {
		pp_pt_begin(flow, PP_PT_ON_BEGIN, *target);
	} else if (!was_lost) {
		const pp_id to = target ? pp_pt_location_of(walker, *target) : 0;
		struct pp_pt_event *event = pp_pt_add_event(walker, PP_PT_ON_ASYNC);

		event->at = flow->async_from;
		event->ip = to;
		event->flags |= (flow->aborting ? PP_BRANCH_TX_ABORT : 0) |
				(exits_vm ? PP_BRANCH_VMEXIT : 0) |
				(toggles ? PP_BRANCH_INTR_TOGGLE : 0) |
				(ends ? PP_BRANCH_TRACE_END : 0);
		if (target && !ends && walker->position)
			set_position(flow, *target);
	}
	flow->async_from = 0;
	flow->aborting = false;
}

static void on_tip(struct pp_pt_flow *flow, uint64_t address)
{
	struct pp_pt_walker *walker = &flow->walker;

	if (flow->async_from) {
		take_async_branch(flow, &address, false);
	} else if (flow->detail == PP_PT_EVERY_INSTRUCTION) {
		if (pp_pt_is_walking(flow))
			pp_pt_run_to_branch(walker);
		if (!walker->position) {
			pp_pt_begin(flow, PP_PT_ON_BEGIN, address);
			return;
		}

		const struct pp_pt_basic_block *block = pp_pt_at(walker->code, walker->position);
		const bool toggles = toggles_interrupts(flow) && flow->pending_count;

		pp_pt_change_mode(flow);
		set_position(flow, address);
		pp_pt_flush_pending(flow, toggles ? block->insns[block->length - 1].location : 0);
		if (toggles)
			walker->result->events.items[walker->result->events.count - 1].flags |=
				PP_BRANCH_INTR_TOGGLE;
		pp_pt_run_bits(walker, walker->deferred);
	} else {
		pp_pt_change_mode(flow);
	}
	if (flow->detail == PP_PT_PACKET_ADDRESSES)
		pp_pt_name_address(flow, address);
}

static void on_enable(struct pp_pt_flow *flow, uint64_t address)
{
	flow->walker.position = 0;
	pp_pt_forget_packets(flow);
	pp_pt_running_at_start(&flow->walker);
	pp_pt_begin(flow, PP_PT_ON_BEGIN, address);
	if (flow->detail == PP_PT_PACKET_ADDRESSES)
		pp_pt_name_address(flow, address);
}

/* Tracing stops at a branch: a far one, or with address filters any that leaves the range. */
static void on_disable(struct pp_pt_flow *flow, const uint64_t *target)
{
	struct pp_pt_walker *walker = &flow->walker;

	if (flow->async_from) {
		take_async_branch(flow, target, true);
	} else {
		if (pp_pt_is_walking(flow))
			pp_pt_run_out(walker, target);
		if (walker->position ||
		    (flow->enabled && flow->detail != PP_PT_EVERY_INSTRUCTION)) {
			if (target)
				set_position(flow, *target);
			pp_pt_add_event(walker, PP_PT_ON_END);
		}
	}
	walker->position = 0;
	walker->awaiting_tip = flow->enabled = false;
	pp_pt_forget_packets(flow);
	pp_pt_change_mode(flow);
}

void pp_pt_on_ip_packet(struct pp_pt_flow *flow, const struct pp_pt_packet *packet)
{
	const uint64_t address = flow->walker.last_ip =
		pp_pt_expand_ip(flow->walker.last_ip, packet->ip_bytes, packet->payload);

	if (packet->type == PP_PT_TIP_PGD || (packet->type == PP_PT_TIP && !packet->ip_bytes))
		on_disable(flow, packet->ip_bytes && address ? &address : NULL);
	else if (!packet->ip_bytes)
		pp_pt_forget_packets(flow);
	else if (packet->type == PP_PT_TIP)
		on_tip(flow, address);
	else if (packet->type == PP_PT_FUP)
		on_fup(flow, address);
	else
		on_enable(flow, address);
}

void pp_pt_on_bits(struct pp_pt_flow *flow, uint64_t bits)
{
	if (bits <= PP_PT_NO_BITS)
		return;
	if (flow->walker.awaiting_tip)
		pp_pt_lose_flow(&flow->walker, PP_PT_UNDECODABLE, PP_PT_NO_FIT);
	pp_pt_run_bits(&flow->walker, bits);
}
