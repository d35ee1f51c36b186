#include "pt/flow.h"

#include "pt/psb.h"
#include "pt/walker.h"

enum {
	NOTICES_MAX = 8,
	/* How long before a change of CR3 the clock may say that it is, if its switch is to come.
	 */
	SWITCH_LEAD_NS = 20000,
	BLOCK_PEBS_BASIC = 4,
	BLOCK_PEBS_MEMORY = 5,
};

/* An event that waits for the FUP with its address. */
struct notice {
	enum pp_pt_event_type type;
	uint64_t payload;
	pp_id ip, data;
};

struct flow {
	struct pp_pt_walker walker;
	enum pp_pt_detail detail;
	const uint8_t *end;      /* of the segment's own packets */
	const uint8_t *searched; /* no PSB is to be looked for before this */
	bool synchronised;
	bool enabled;    /* as far as is known, packets tell of the flow */
	bool overflowed; /* the next FUP tells where the flow resumes */

	/* What the packets so far say of the FUP or TIP to come. */
	bool fup_is_place; /* no TIP belongs to it */
	bool aborting;
	uint32_t next_flags;
	struct pp_pt_mode next_mode;
	struct notice notices[NOTICES_MAX];
	size_t notice_count;
	pp_id torn_from; /* the FUP's location, while its TIP is awaited */

	uint8_t block;       /* the type of the block being read */
	struct notice pebs;  /* what its items have said */
	pp_id fault_address; /* from an EVD, for the CFE to come */
	uint64_t page_table, switched_at;
	int32_t page_table_pid;
};

static bool is_walking(const struct flow *flow)
{
	return flow->walker.position && !flow->walker.awaiting_tip;
}

/* Finds what is mapped now and, if it `may_switch`, who is running. */
static void look_around(struct flow *flow, bool may_switch)
{
	struct pp_pt_walker *walker = &flow->walker;
	const struct pp_pt_stretch *stretch = walker->stretch;
	const uint64_t now = pp_pt_time(walker->params, walker->clock.tsc);
	const pp_id before = walker->view.thread;
	const uint64_t time = PP_MAX(now, flow->switched_at);

	if (may_switch)
		flow->switched_at = time;
	walker->view = pp_pt_code_view(walker->code, stretch->owner, stretch->cpu,
				       flow->switched_at, time);
	if (stretch->owner.tid == -1 && !walker->params->user_only) {
		const uint64_t next =
			pp_sideband_next_switch(walker->code->host->sideband, stretch->cpu, time);

		walker->view.until = PP_MIN(walker->view.until, next);
	}
	walker->view_until = pp_pt_tsc_at(walker->params, walker->view.until);
	walker->view_until = PP_MAX(walker->view_until, walker->clock.tsc + 1);
	pp_pt_relocate(walker);
	if (walker->view.thread != before)
		pp_pt_add_event(walker, PP_PT_ON_THREAD);
}

/* The next packet that is not about time or mode. */
static enum pp_pt_packet_type peek(struct pp_pt_reader reader)
{
	struct pp_pt_packet packet;

	while (pp_pt_read(&reader, &packet))
		if (!pp_pt_is_timing(packet.type) && packet.type != PP_PT_MODE_EXEC &&
		    packet.type != PP_PT_PIP && packet.type != PP_PT_VMCS)
			return packet.type;
	return PP_PT_BAD;
}

static void give_notice(struct flow *flow, struct notice notice, pp_id ip)
{
	struct pp_pt_event *event = pp_pt_add_event(&flow->walker, notice.type);

	event->ip = notice.ip ? notice.ip : ip;
	event->data = notice.data;
	event->payload = notice.payload;
}

static void give_notices(struct flow *flow, pp_id ip)
{
	for (size_t i = 0; i < flow->notice_count; i++)
		give_notice(flow, flow->notices[i], ip);
	flow->notice_count = 0;
}

static void hold_notice(struct flow *flow, struct notice notice)
{
	if (flow->notice_count == NOTICES_MAX)
		give_notices(flow, 0);
	flow->notices[flow->notice_count++] = notice;
}

/* Reports a packet's event now or, if a FUP is to follow, with that. */
static void report(struct flow *flow, struct notice notice, bool has_fup)
{
	hold_notice(flow, notice);
	flow->fup_is_place = has_fup;
	if (!has_fup)
		give_notices(flow, 0);
}

static void forget_packets(struct flow *flow)
{
	give_notices(flow, 0);
	flow->fup_is_place = flow->aborting = flow->overflowed = false;
	flow->torn_from = 0;
	flow->pebs = (struct notice){ PP_PT_ON_PEBS };
}

static void lose_packets(struct flow *flow)
{
	pp_pt_lose_flow(&flow->walker, PP_PT_UNDECODABLE, "bytes that are no packet");
	forget_packets(flow);
	flow->synchronised = false;
	/* A damaged packet may have swallowed the start of a PSB. */
	flow->walker.reader.at = flow->walker.packet - flow->searched > PP_PT_PACKET_MAX
					 ? flow->walker.packet - PP_PT_PACKET_MAX
					 : flow->searched;
}

static void change_mode(struct flow *flow)
{
	flow->walker.flags = flow->next_flags;
	flow->walker.mode = flow->next_mode;
	pp_pt_relocate(&flow->walker);
}

static void set_position(struct flow *flow, uint64_t address)
{
	flow->walker.awaiting_tip = flow->overflowed = false;
	flow->walker.position = pp_pt_position_of(&flow->walker, address);
	flow->enabled = true;
}

static void name_address(struct flow *flow, uint64_t address)
{
	const pp_id location = pp_pt_location_of(&flow->walker, address);

	pp_pt_add_event(&flow->walker, PP_PT_ON_ADDRESS)->ip = location;
}

static void begin(struct flow *flow, enum pp_pt_event_type type, uint64_t address)
{
	change_mode(flow);
	set_position(flow, address);
	pp_pt_add_event(&flow->walker, type);
	if (flow->detail != PP_PT_EVERY_INSTRUCTION)
		flow->walker.position = 0;
}

/* Brings the flow to an address that a packet says it has reached. */
static void reach(struct flow *flow, uint64_t address)
{
	struct pp_pt_walker *walker = &flow->walker;

	if (!walker->position ||
	    (!walker->awaiting_tip && pp_pt_run_to(walker, PP_PT_STOP_AT, address)))
		return;
	if (flow->aborting) /* Erratum BDM64: the TIP before an abort may be wrong. */
		set_position(flow, address);
	else
		pp_pt_lose_flow(walker, PP_PT_UNDECODABLE, PP_PT_MISFIT);
}

/* Steps over the PTWRITE that a packet is from, and returns its location, or 0. */
static pp_id pass_ptwrite(struct flow *flow)
{
	struct pp_pt_walker *walker = &flow->walker;

	if (!is_walking(flow) || !pp_pt_run_to(walker, PP_PT_STOP_PTWRITE, 0) || !walker->position)
		return 0;
	return pp_pt_code_last(walker->code,
			       walker->trail->rows.items[walker->trail->rows.count - 1]);
}

static void on_fup(struct flow *flow, uint64_t address)
{
	struct pp_pt_walker *walker = &flow->walker;
	const enum pp_pt_packet_type next = peek(walker->reader);
	const bool torn = !flow->fup_is_place && !flow->overflowed &&
			  (next == PP_PT_TIP || next == PP_PT_TIP_PGD);
	const bool ptwrite = flow->notice_count &&
			     flow->notices[flow->notice_count - 1].type == PP_PT_ON_PTWRITE;

	reach(flow, address);
	/* Erratum APL12: there may be a FUP after an overflow although tracing is off. */
	if (!walker->position && next != PP_PT_TIP_PGE && !walker->params->no_branches &&
	    (flow->overflowed ||
	     (flow->enabled && !torn && flow->detail == PP_PT_EVERY_INSTRUCTION))) {
		look_around(flow, true);
		begin(flow, PP_PT_ON_BEGIN, address);
	}

	const pp_id location = pp_pt_location_of(walker, address);

	if (flow->detail == PP_PT_PACKET_ADDRESSES)
		name_address(flow, address);
	if (ptwrite)
		pass_ptwrite(flow);
	if (!torn)
		walker->flags = flow->next_flags;
	give_notices(flow, location);
	flow->torn_from = torn ? location : 0;
	flow->fup_is_place = flow->overflowed = false;
	flow->aborting &= torn;
}

/* The TIP or TIP.PGD of an interrupt, an exception, an abort or a VM exit. */
static void tear(struct flow *flow, const uint64_t *target, bool ends)
{
	struct pp_pt_walker *walker = &flow->walker;
	const bool exits_vm = walker->mode.guest && !flow->next_mode.guest;
	const bool was_lost = !walker->position && flow->detail == PP_PT_EVERY_INSTRUCTION;

	change_mode(flow);
	if (was_lost && target && !ends) {
		begin(flow, PP_PT_ON_BEGIN, *target);
	} else if (!was_lost) {
		const pp_id to = target ? pp_pt_location_of(walker, *target) : 0;
		struct pp_pt_event *event = pp_pt_add_event(walker, PP_PT_ON_ASYNC);

		event->at = flow->torn_from;
		event->ip = to;
		event->flags |= (flow->aborting ? PP_BRANCH_TX_ABORT : 0) |
				(exits_vm ? PP_BRANCH_VMEXIT : 0) |
				(ends ? PP_BRANCH_TRACE_END : 0);
		if (target && !ends && walker->position)
			set_position(flow, *target);
	}
	flow->torn_from = 0;
	flow->aborting = false;
}

static void on_tip(struct flow *flow, uint64_t address)
{
	struct pp_pt_walker *walker = &flow->walker;

	if (flow->torn_from) {
		tear(flow, &address, false);
	} else if (flow->detail == PP_PT_EVERY_INSTRUCTION) {
		if (is_walking(flow))
			pp_pt_run_to_branch(walker);
		if (!walker->position) {
			begin(flow, PP_PT_ON_BEGIN, address);
			return;
		}
		change_mode(flow);
		set_position(flow, address);
		give_notices(flow, 0);
		pp_pt_run_bits(walker, walker->deferred);
	} else {
		change_mode(flow);
	}
	if (flow->detail == PP_PT_PACKET_ADDRESSES)
		name_address(flow, address);
}

static void on_enable(struct flow *flow, uint64_t address)
{
	flow->walker.position = 0;
	forget_packets(flow);
	look_around(flow, true);
	begin(flow, PP_PT_ON_BEGIN, address);
	if (flow->detail == PP_PT_PACKET_ADDRESSES)
		name_address(flow, address);
}

/* Tracing stops at a branch: a far one, or with address filters any that leaves the range. */
static void on_disable(struct flow *flow, const uint64_t *target)
{
	struct pp_pt_walker *walker = &flow->walker;

	if (flow->torn_from) {
		tear(flow, target, true);
	} else {
		if (is_walking(flow))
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
	forget_packets(flow);
}

static void on_ip_packet(struct flow *flow, const struct pp_pt_packet *packet)
{
	const uint64_t address = flow->walker.last_ip =
		pp_pt_expand_ip(flow->walker.last_ip, packet->ip_bytes, packet->payload);

	if (packet->type == PP_PT_TIP_PGD || (packet->type == PP_PT_TIP && !packet->ip_bytes))
		on_disable(flow, packet->ip_bytes && address ? &address : NULL);
	else if (!packet->ip_bytes)
		forget_packets(flow);
	else if (packet->type == PP_PT_TIP)
		on_tip(flow, address);
	else if (packet->type == PP_PT_FUP)
		on_fup(flow, address);
	else
		on_enable(flow, address);
}

static void on_bits(struct flow *flow, uint64_t bits)
{
	if (bits <= PP_PT_NO_BITS)
		return;
	if (flow->walker.awaiting_tip)
		pp_pt_lose_flow(&flow->walker, PP_PT_UNDECODABLE, PP_PT_MISFIT);
	pp_pt_run_bits(&flow->walker, bits);
}

static void set_flag(struct flow *flow, uint32_t flag, bool on)
{
	flow->next_flags = (flow->next_flags & ~flag) | (on ? flag : 0);
}

static void take_exec_mode(struct flow *flow, uint64_t payload)
{
	flow->next_mode.bits = payload & 1 ? 64 : payload & 2 ? 32 : 16;
	set_flag(flow, PP_BRANCH_INTR_DISABLE, flow->walker.params->event_trace && !(payload & 4));
}

static void on_exec_mode(struct flow *flow, uint64_t payload)
{
	take_exec_mode(flow, payload);
	if (!flow->enabled || !((flow->next_flags ^ flow->walker.flags) & PP_BRANCH_INTR_DISABLE))
		return;

	const struct notice notice = { PP_PT_ON_IFLAG, payload >> 2 & 1 };

	if (peek(flow->walker.reader) == PP_PT_FUP)
		report(flow, notice, true);
	else
		hold_notice(flow, notice);
}

static void on_transaction(struct flow *flow, uint64_t payload)
{
	set_flag(flow, PP_BRANCH_IN_TX, payload & 1);
	if (peek(flow->walker.reader) != PP_PT_FUP || flow->overflowed)
		return;
	flow->aborting = payload & 2;
	if (!flow->aborting)
		report(flow, (struct notice){ PP_PT_ON_TRANSACTION }, true);
}

/* Page-table isolation gives a process two tables, a page apart. */
static uint64_t page_table_of(uint64_t pip)
{
	return pip >> 1 << 5 >> 13;
}

/* A new page table is a context switch, which the trace places better than its coarse clock. */
static void on_page_table(struct flow *flow, uint64_t payload)
{
	struct pp_pt_walker *walker = &flow->walker;
	const bool guest = payload & 1, was_guest = flow->next_mode.guest;

	flow->next_mode.guest = guest;
	if (guest || was_guest || page_table_of(payload) == flow->page_table)
		return;
	if (flow->page_table && walker->view.pid == flow->page_table_pid) {
		const uint64_t next = pp_sideband_next_switch(
			walker->code->host->sideband, walker->stretch->cpu, walker->view.time);

		if (next != UINT64_MAX && next - walker->view.time < SWITCH_LEAD_NS) {
			flow->switched_at = next;
			look_around(flow, true);
		}
	}
	flow->page_table = page_table_of(payload);
	flow->page_table_pid = walker->view.pid;
}

static void on_block_item(struct flow *flow, const struct pp_pt_packet *packet)
{
	struct pp_pt_walker *walker = &flow->walker;

	if (flow->block == BLOCK_PEBS_BASIC && packet->id == 0)
		flow->pebs.ip = pp_pt_location_of(walker, packet->payload);
	else if (flow->block == BLOCK_PEBS_MEMORY && packet->id == 0)
		flow->pebs.data = pp_pt_code_data(walker->code, &walker->view, packet->payload);
	else if (flow->block == BLOCK_PEBS_MEMORY && packet->id == 2)
		flow->pebs.payload =
			packet->payload >> 32 ? packet->payload >> 32 & 0xffff : packet->payload;
}

static void on_control_event(struct flow *flow, const struct pp_pt_packet *packet)
{
	const struct notice notice = { PP_PT_ON_CFE, packet->payload << 8 | packet->id,
				       .data = flow->fault_address };

	flow->fault_address = 0;
	if (!packet->has_fup && peek(flow->walker.reader) == PP_PT_FUP)
		hold_notice(flow, notice);
	else
		report(flow, notice, packet->has_fup);
}

static void on_overflow(struct flow *flow)
{
	pp_pt_lose_flow(&flow->walker, PP_PT_OVERFLOW, "the CPU's trace buffer overflowed");
	forget_packets(flow);
	flow->overflowed = true;
	flow->enabled = false;
}

static void start_at_psb(struct flow *flow, const struct pp_pt_psb *psb)
{
	struct pp_pt_walker *walker = &flow->walker;
	const struct pp_pt_clock before = walker->clock;

	if (psb->clock.tsc)
		walker->clock = psb->clock;
	if (before.tsc - walker->clock.tsc <= PP_PT_SLIP_MAX)
		walker->clock.tsc = before.tsc;
	walker->clock.cycles = before.cycles + psb->clock.cycles;
	walker->clock.ratio = psb->clock.ratio;
	walker->last_ip = psb->ip;
	forget_packets(flow);
	if (psb->has_mode)
		take_exec_mode(flow, psb->exec_mode);
	set_flag(flow, PP_BRANCH_IN_TX, psb->in_tx);
	flow->next_mode.guest = psb->pip & 1;
	flow->switched_at = walker->clock.tsc < before.tsc ? 0 : flow->switched_at;
	look_around(flow, true);
	flow->page_table = page_table_of(psb->pip);
	flow->page_table_pid = walker->view.pid;
	give_notice(flow, (struct notice){ PP_PT_ON_PSB },
		    psb->has_ip ? pp_pt_location_of(walker, psb->ip) : 0);
	if (psb->clock.ratio)
		give_notice(flow, (struct notice){ PP_PT_ON_CBR, psb->clock.ratio }, 0);
	/* The hardware compresses no return whose call came before the PSB. */
	pp_pt_forget_flow(walker);
	/* Erratum BDM70: there may be a FUP although tracing is only about to be enabled. */
	flow->enabled = psb->has_ip && peek(walker->reader) != PP_PT_TIP_PGE;
	if (flow->enabled && flow->detail != PP_PT_PSB_ADDRESSES && !walker->params->no_branches)
		begin(flow, PP_PT_ON_RESUME, psb->ip);
	if (psb->has_ip && flow->detail != PP_PT_EVERY_INSTRUCTION)
		name_address(flow, psb->ip);
}

static void on_psb(struct flow *flow)
{
	struct pp_pt_walker *walker = &flow->walker;
	struct pp_pt_psb psb;

	walker->reader.at = walker->packet;
	flow->searched = walker->packet + 2;
	if (!pp_pt_read_psb(&walker->reader, walker->params, walker->stretch->reference, &psb)) {
		if (walker->reader.end - walker->reader.at < PP_PT_PACKET_MAX &&
		    flow->end == walker->reader.end)
			walker->reader.at = flow->end;
		else
			lose_packets(flow);
		return;
	}
	if (psb.has_ip)
		reach(flow, psb.ip);
	else if (walker->position && !psb.overflowed)
		pp_pt_add_event(walker, PP_PT_ON_CUT);
	if (walker->packet >= flow->end)
		return;
	start_at_psb(flow, &psb);
	flow->synchronised = flow->detail != PP_PT_PSB_ADDRESSES;
}

static void on_packet(struct flow *flow, const struct pp_pt_packet *packet)
{
	struct pp_pt_walker *walker = &flow->walker;

	switch (packet->type) {
	case PP_PT_TNT:
		on_bits(flow, packet->payload);
		break;
	case PP_PT_TIP:
	case PP_PT_TIP_PGE:
	case PP_PT_TIP_PGD:
	case PP_PT_FUP:
		on_ip_packet(flow, packet);
		break;
	case PP_PT_MODE_EXEC:
		on_exec_mode(flow, packet->payload);
		break;
	case PP_PT_MODE_TSX:
		on_transaction(flow, packet->payload);
		break;
	case PP_PT_PIP:
		on_page_table(flow, packet->payload);
		break;
	case PP_PT_SYNC:
		on_psb(flow);
		break;
	case PP_PT_OVF:
		on_overflow(flow);
		break;
	case PP_PT_BAD:
		lose_packets(flow);
		break;
	case PP_PT_STOP:
		pp_pt_add_event(walker, PP_PT_ON_CUT);
		pp_pt_forget_flow(walker);
		break;
	case PP_PT_PTW:
		report(flow,
		       (struct notice){ PP_PT_ON_PTWRITE, packet->payload,
					packet->has_fup ? 0 : pass_ptwrite(flow) },
		       packet->has_fup);
		break;
	case PP_PT_MWAIT:
	case PP_PT_PWRE:
		hold_notice(flow, (struct notice){ packet->type == PP_PT_MWAIT ? PP_PT_ON_MWAIT
									       : PP_PT_ON_PWRE,
						   packet->payload });
		break;
	case PP_PT_EXSTOP:
	case PP_PT_PWRX:
		report(flow,
		       (struct notice){ packet->type == PP_PT_EXSTOP ? PP_PT_ON_EXSTOP
								     : PP_PT_ON_PWRX,
					packet->payload },
		       packet->has_fup);
		break;
	case PP_PT_BBP:
		flow->block = packet->id;
		break;
	case PP_PT_BIP:
		on_block_item(flow, packet);
		break;
	case PP_PT_BEP:
		report(flow, flow->pebs, packet->has_fup);
		flow->pebs = (struct notice){ PP_PT_ON_PEBS };
		break;
	case PP_PT_EVD:
		if (packet->id == 0)
			flow->fault_address =
				pp_pt_code_data(walker->code, &walker->view, packet->payload);
		break;
	case PP_PT_CFE:
		on_control_event(flow, packet);
		break;
	case PP_PT_TRIG:
		flow->fup_is_place |= packet->has_fup;
		break;
	case PP_PT_CBR:
		give_notice(flow, (struct notice){ PP_PT_ON_CBR, packet->payload & 0xff }, 0);
		/* fall through */
	default:
		pp_pt_clock_update(&walker->clock, walker->params, packet);
	}
}

static bool is_ordinary(const struct flow *flow)
{
	const struct pp_pt_walker *walker = &flow->walker;

	return is_walking(flow) && !flow->torn_from && !flow->notice_count &&
	       !walker->reader.item_size && walker->mode.bits == flow->next_mode.bits &&
	       walker->mode.guest == flow->next_mode.guest;
}

/* Returns false when there is nothing more to decode. */
static bool advance(struct flow *flow)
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
	/* In a trace without the kernel, threads change only while tracing is off. */
	if (walker->clock.tsc >= walker->view_until)
		look_around(flow, !walker->params->user_only || !flow->enabled);
	walker->packet = reader->at;
	if (reader->at > flow->end) {
		lose_packets(flow);
		return false;
	}
	if (!pp_pt_read(reader, &packet))
		return false;
	on_packet(flow, &packet);
	return walker->packet < flow->end;
}

void pp_pt_follow(struct pp_pt_cache *cache, const struct pp_pt_stretch *stretch,
		  enum pp_pt_detail detail, struct pp_pt_trail *trail)
{
	const uint8_t *start = stretch->bytes.data;
	struct flow flow = {
		.walker = { cache, cache->code, cache->code->params, stretch, trail,
			    .reader = { start, start + stretch->bytes.size }, .packet = start,
			    .clock.reference = stretch->reference, .view_until = UINT64_MAX,
			    .mode = { 64 } },
		.detail = detail,
		.end = start + stretch->size,
		.searched = start,
		.next_mode = { 64 },
	};

	trail->rows.count = trail->ticks.count = trail->events.count = 0;
	while (advance(&flow))
		continue;
	forget_packets(&flow);
	flow.walker.packet = flow.end;
	if (stretch->lost)
		pp_pt_lose_flow(&flow.walker, PP_PT_LOST, "trace bytes were lost");
	else
		pp_pt_add_event(&flow.walker, stretch->size < stretch->bytes.size ? PP_PT_ON_PAUSE
										  : PP_PT_ON_CUT);
	PP_VEC_PUSH(&trail->ticks, (struct pp_pt_tick){ .row = UINT32_MAX });
}
