/* The state of pp_pt_follow() between packets, and its parts, which each take some kinds. */
#pragma once

#include "trace/pt/pebs_items.h"
#include "trace/pt/walker.h"

enum {
	PP_PT_PENDING_MAX = 8
};

/* An event that waits for the FUP with its address. */
struct pp_pt_pending {
	enum pp_pt_event_type type;
	uint64_t payload;
	pp_id ip, data;
};

struct pp_pt_flow {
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
	struct pp_pt_pending pending[PP_PT_PENDING_MAX];
	size_t pending_count;
	pp_id async_from; /* the FUP's location, while its TIP is awaited */

	pp_id fault_address; /* from an EVD, for the CFE to come */
	bool guest_tsc;      /* the last TSC was a guest's, and so is its TMA */
	struct pp_pt_pebs_items blocks;
};

static inline bool pp_pt_is_walking(const struct pp_pt_flow *flow)
{
	return flow->walker.position && !flow->walker.awaiting_tip;
}

/* transfers.c */

/* Applies what MODE and PIP packets have announced. */
void pp_pt_change_mode(struct pp_pt_flow *flow);

/* For when no code is walked. */
void pp_pt_name_address(struct pp_pt_flow *flow, uint64_t address);

/* Takes up the flow at an address, with an event of this type. */
void pp_pt_begin(struct pp_pt_flow *flow, enum pp_pt_event_type type, uint64_t address);

/* Brings the flow, if it is known, to where a packet says it is. False if it cannot get there. */
bool pp_pt_reach(struct pp_pt_flow *flow, uint64_t address);

void pp_pt_on_ip_packet(struct pp_pt_flow *flow, const struct pp_pt_packet *packet);
void pp_pt_on_bits(struct pp_pt_flow *flow, uint64_t bits);

/* status.c */

/* The bytes are damaged: goes on at the next PSB. */
void pp_pt_lose_packets(struct pp_pt_flow *flow);

void pp_pt_on_exec_mode(struct pp_pt_flow *flow, uint64_t payload);
void pp_pt_on_transaction(struct pp_pt_flow *flow, uint64_t payload);
void pp_pt_on_page_table(struct pp_pt_flow *flow, uint64_t payload);
void pp_pt_on_timing(struct pp_pt_flow *flow, const struct pp_pt_packet *packet);
void pp_pt_on_overflow(struct pp_pt_flow *flow);
void pp_pt_on_psb(struct pp_pt_flow *flow);

/* event_packets.c */

/* No packet to come belongs with those so far. */
void pp_pt_forget_packets(struct pp_pt_flow *flow);

void pp_pt_emit_event(struct pp_pt_flow *flow, struct pp_pt_pending pending, pp_id ip);

/* Reports those that are held. `ip` serves any that has none of its own. */
void pp_pt_flush_pending(struct pp_pt_flow *flow, pp_id ip);

/* Keeps it for the FUP to come. */
void pp_pt_defer_event(struct pp_pt_flow *flow, struct pp_pt_pending pending);

/* Reports a packet's event now or, if a FUP is to follow, with that. */
void pp_pt_report(struct pp_pt_flow *flow, struct pp_pt_pending pending, bool has_fup);

/* Steps over the PTWRITE that a packet is from, and returns its location, or 0. */
pp_id pp_pt_pass_ptwrite(struct pp_pt_flow *flow);

void pp_pt_on_event_packet(struct pp_pt_flow *flow, const struct pp_pt_packet *packet);
