#include "pt/flow.h"

#include <inttypes.h>

enum {
	RETURN_DEPTH = 64, /* as in the hardware */
	TARGET_SLOTS = 1 << 12,
	/* Steps without using a packet, after which the code must be looping for ever. */
	IDLE_STEPS_MAX = 1 << 12,
};

/* What the FUP that is about to come belongs to. */
enum fup_meaning {
	FUP_INTERRUPT,
	FUP_PLACE, /* it only says where something else happened */
	FUP_RESUME,
};

struct pp_pt_flow {
	struct pp_pt_context *context;
	struct pp_pt_params params;
	struct pp_pt_clock clock;
	uint32_t cpu;
	struct pp_thread owner; /* of a per-thread buffer */

	/* Packets */
	bool synchronised, in_psb;
	uint64_t last_ip, next_offset;
	uint8_t partial[PP_PT_PACKET_MAX];
	size_t partial_size;
	enum fup_meaning next_fup;
	unsigned int bits, next_bits; /* the execution mode */

	/* Flow */
	uint32_t position; /* 0 while it is not known */
	bool awaiting_tip; /* a branch or an interrupt has left; a TIP tells where to */
	uint64_t deferred; /* TNT bits that come after that TIP */
	uint32_t return_top;
	uint32_t returns[RETURN_DEPTH];
	uint64_t suspended[RETURN_DEPTH + 1];

	/* The address space */
	int32_t pid;
	uint64_t layout;
	struct target {
		uint64_t address;
		uint32_t position, generation;
	} targets[TARGET_SLOTS];
	uint32_t generation;
};

struct pp_pt_flow *pp_pt_flow_create(struct pp_pt_context *context,
				     const struct pp_trace_chunk *first)
{
	struct pp_pt_flow *flow = pp_alloc(1, sizeof(*flow));

	flow->context = context;
	flow->params = pp_pt_params_of(context->code.defs, first->event);
	flow->cpu = first->cpu;
	flow->owner = first->thread ? pp_thread(context->code.defs, first->thread)
				    : (struct pp_thread){ -1, -1 };
	flow->next_offset = first->offset;
	flow->bits = flow->next_bits = 64;
	flow->generation = 1;
	return flow;
}

void pp_pt_flow_destroy(struct pp_pt_flow *flow)
{
	free(flow);
}

uint64_t pp_pt_flow_time(const struct pp_pt_flow *flow)
{
	return pp_pt_clock_time(&flow->clock, &flow->params);
}

static uint64_t history_time(const struct pp_pt_flow *flow)
{
	return pp_pt_flow_time(flow) ? pp_pt_flow_time(flow) : PP_NOW;
}

static uint64_t address_of(const struct pp_pt_flow *flow, uint32_t position)
{
	return flow->context->code.positions.items[position].address;
}

PP_COLD static uint32_t find_position(struct pp_pt_flow *flow, struct target *slot,
				      uint64_t address)
{
	struct pp_history *history = flow->context->history;
	pp_id mapping = pp_history_mapping(history, flow->pid, address, history_time(flow));

	if (!mapping)
		mapping = pp_history_mapping(history, PP_KERNEL_PID, address, history_time(flow));
	*slot = (struct target){ address,
				 pp_pt_position(&flow->context->code, mapping, address, flow->bits),
				 flow->generation };
	return slot->position;
}

static inline uint32_t position_of(struct pp_pt_flow *flow, uint64_t address)
{
	struct target *slot = &flow->targets[(address ^ address >> 12) % TARGET_SLOTS];

	return PP_LIKELY(slot->address == address && slot->generation == flow->generation)
		       ? slot->position
		       : find_position(flow, slot, address);
}

void pp_pt_flow_suspend(struct pp_pt_flow *flow)
{
	for (size_t i = 0; i < RETURN_DEPTH; i++)
		flow->suspended[i] = address_of(flow, flow->returns[i]);
	flow->suspended[RETURN_DEPTH] = address_of(flow, flow->position);
}

void pp_pt_flow_resume(struct pp_pt_flow *flow)
{
	flow->generation++;
	for (size_t i = 0; i < RETURN_DEPTH; i++)
		flow->returns[i] = flow->returns[i] ? position_of(flow, flow->suspended[i]) : 0;
	flow->position = flow->position ? position_of(flow, flow->suspended[RETURN_DEPTH]) : 0;
}

/* Finds who is running now. The same addresses may then mean other code. */
static void find_thread(struct pp_pt_flow *flow)
{
	struct pp_pt_context *context = flow->context;
	const uint64_t time = history_time(flow);
	pp_id thread = 0;

	if (flow->owner.tid != -1)
		thread =
			pp_history_thread(context->history, flow->owner.pid, flow->owner.tid, time);
	else if (flow->cpu != PP_NO_CPU)
		thread = pp_history_running(context->history, flow->cpu, time);
	pp_pt_trail_mark(&context->trail)->thread = thread;
	flow->pid = thread ? pp_thread(context->code.defs, thread).pid : PP_KERNEL_PID;

	const uint64_t layout = pp_history_layout(context->history, flow->pid, time);

	if (layout != flow->layout) {
		flow->layout = layout;
		pp_pt_flow_suspend(flow);
		pp_pt_flow_resume(flow);
	}
}

static void forget_flow(struct pp_pt_flow *flow)
{
	flow->position = 0;
	flow->awaiting_tip = false;
	memset(flow->returns, 0, sizeof(flow->returns));
}

/* The flow resumes at the next packet that gives an address. */
PP_COLD static void lose_flow(struct pp_pt_flow *flow, const char *why)
{
	pp_notes_addf(flow->context->notes, PP_LEVEL_LOSS, "decode-errors", 1,
		      "gaps in the decoded trace: %s", why);
	forget_flow(flow);
}

PP_COLD static void lose_code(struct pp_pt_flow *flow, uint32_t position)
{
	const pp_id mapping = flow->context->code.positions.items[position].mapping;
	const struct pp_binary *missing =
		mapping ? pp_pt_missing_binary(&flow->context->code, mapping) : NULL;

	lose_flow(flow, missing   ? missing->problem
			: mapping ? "bytes that are no instruction"
				  : "code in no known mapping");
}

#define MISMATCH "the packets do not fit the code; is this the binary that was traced?"

static inline void push_returns(struct pp_pt_flow *flow, const struct pp_pt_step *step)
{
	for (size_t i = 0; i < step->call_count; i++)
		flow->returns[flow->return_top++ % RETURN_DEPTH] = step->returns[i];
}

static inline uint32_t pop_return(struct pp_pt_flow *flow)
{
	uint32_t *top = &flow->returns[--flow->return_top % RETURN_DEPTH];
	const uint32_t position = *top;

	*top = 0;
	return position;
}

/* Returns whether execution goes on from flow->position without another packet. */
static inline bool take_step(struct pp_pt_flow *flow, const struct pp_pt_step *step)
{
	pp_pt_trail_add(&flow->context->trail, step->path);
	push_returns(flow, step);
	flow->position = step->next;
	switch (step->end) {
	case PP_PT_GO_ON:
		return true;
	case PP_PT_RETURN:
		flow->position = pop_return(flow);
		if (!flow->position)
			lose_flow(flow, "a return whose call was not traced");
		return flow->position != 0;
	case PP_PT_TIP_RETURN:
		pop_return(flow);
		/* fall through */
	case PP_PT_NEED_TIP:
		flow->awaiting_tip = true;
		flow->deferred = step->bits;
		return false;
	case PP_PT_LEAVE:
		flow->position = position_of(flow, address_of(flow, step->next));
		return true;
	case PP_PT_NO_CODE:
		lose_code(flow, step->next);
		return false;
	default:
		lose_flow(flow, MISMATCH);
		return false;
	}
}

/* With bits, runs until they are used; without, until the next branch that needs a TIP. */
static void run(struct pp_pt_flow *flow, unsigned int bits)
{
	const bool to_branch = bits == PP_PT_NO_BITS;

	for (size_t steps = 0; steps < IDLE_STEPS_MAX; steps++) {
		const struct pp_pt_step *step =
			pp_pt_step(&flow->context->code, flow->position, bits);

		bits = step->bits;
		if (!take_step(flow, step) || (bits == PP_PT_NO_BITS && !to_branch))
			return;
	}
	lose_flow(flow, "a loop that never ends");
}

/* Any number of bits, six at a time. */
static void run_bits(struct pp_pt_flow *flow, uint64_t bits)
{
	if (flow->awaiting_tip)
		lose_flow(flow, MISMATCH);
	for (unsigned int left = 63 - (unsigned int)__builtin_clzll(bits | 1);
	     left && flow->position;) {
		const unsigned int count = PP_MIN(left, 6);

		left -= count;
		run(flow, (unsigned int)(bits >> left & ((1u << count) - 1)) | 1u << count);
		if (flow->awaiting_tip) {
			flow->deferred =
				flow->deferred << left | (bits & ((UINT64_C(1) << left) - 1));
			return;
		}
	}
}

/* Runs up to an address. Returns false if a branch that needs a packet comes first. */
static bool run_to(struct pp_pt_flow *flow, uint64_t address)
{
	for (size_t steps = 0; steps < IDLE_STEPS_MAX; steps++) {
		if (address_of(flow, flow->position) == address)
			return true;

		const struct pp_pt_step step =
			pp_pt_walk(&flow->context->code, flow->position, PP_PT_NO_BITS, &address);

		if (!take_step(flow, &step))
			return false;
	}
	lose_flow(flow, "a loop that never ends");
	return false;
}

static void note_address(struct pp_pt_flow *flow, uint64_t address)
{
	pp_pt_trail_add(&flow->context->trail,
			pp_pt_location(&flow->context->code, position_of(flow, address)));
}

static void arrive(struct pp_pt_flow *flow, uint64_t address)
{
	const uint64_t deferred = flow->awaiting_tip ? flow->deferred : PP_PT_NO_BITS;

	if (flow->bits != flow->next_bits) {
		flow->bits = flow->next_bits;
		flow->generation++;
	}
	flow->awaiting_tip = false;
	if (flow->context->trail.addresses_only) {
		note_address(flow, address);
		return;
	}
	flow->position = position_of(flow, address);
	if (deferred != PP_PT_NO_BITS)
		run_bits(flow, deferred);
}

static void on_tip(struct pp_pt_flow *flow, uint64_t address)
{
	if (flow->position && !flow->awaiting_tip)
		run(flow, PP_PT_NO_BITS);
	arrive(flow, address);
}

/* Tracing stops at a branch: a far one, or with address filters any that leaves the range. */
static void on_disable(struct pp_pt_flow *flow, bool has_address, uint64_t address)
{
	struct pp_pt_code *code = &flow->context->code;

	for (size_t steps = 0; flow->position && !flow->awaiting_tip && steps < IDLE_STEPS_MAX;
	     steps++) {
		struct pp_pt_step step = pp_pt_walk(code, flow->position, PP_PT_NO_BITS,
						    has_address ? &address : NULL);

		if (step.end == PP_PT_NEED_BIT) {
			const uint64_t target = code->positions.items[step.next].target;

			step = pp_pt_walk(code, flow->position,
					  2 | (!has_address || address == target), NULL);
			step.end = PP_PT_NEED_TIP;
		}
		if (take_step(flow, &step) && has_address &&
		    address_of(flow, flow->position) == address)
			break;
	}
	flow->position = 0;
	flow->awaiting_tip = false;
}

static void on_fup(struct pp_pt_flow *flow, uint64_t address)
{
	const enum fup_meaning meaning = flow->in_psb ? FUP_PLACE : flow->next_fup;
	const bool was_known = flow->position != 0;

	if (!flow->in_psb)
		flow->next_fup = FUP_INTERRUPT;
	if (flow->position && (flow->awaiting_tip || !run_to(flow, address)) && flow->position)
		lose_flow(flow, MISMATCH);
	if (meaning == FUP_INTERRUPT && flow->position) {
		pp_pt_trail_mark(&flow->context->trail)->left_for =
			pp_pt_location(&flow->context->code, flow->position);
		flow->awaiting_tip = true;
		flow->deferred = PP_PT_NO_BITS;
	} else if (!flow->position &&
		   (flow->in_psb || meaning == FUP_RESUME || flow->context->trail.addresses_only)) {
		if (!was_known)
			find_thread(flow);
		arrive(flow, address);
	}
}

static void on_ip_packet(struct pp_pt_flow *flow, const struct pp_pt_packet *packet)
{
	const uint64_t address = flow->last_ip =
		pp_pt_expand_ip(flow->last_ip, packet->ip_bytes, packet->payload);

	if (packet->type == PP_PT_TIP_PGD || (packet->type == PP_PT_TIP && !packet->ip_bytes)) {
		on_disable(flow, packet->ip_bytes, address);
	} else if (packet->ip_bytes && packet->type == PP_PT_TIP) {
		on_tip(flow, address);
	} else if (packet->ip_bytes && packet->type == PP_PT_FUP) {
		on_fup(flow, address);
	} else if (packet->ip_bytes) {
		flow->next_fup = FUP_INTERRUPT;
		flow->awaiting_tip = false;
		find_thread(flow);
		arrive(flow, address);
	}
}

static void on_packet(struct pp_pt_flow *flow, const struct pp_pt_packet *packet)
{
	switch (packet->type) {
	case PP_PT_TNT:
		run_bits(flow, packet->payload);
		break;
	case PP_PT_TIP:
	case PP_PT_TIP_PGE:
	case PP_PT_TIP_PGD:
	case PP_PT_FUP:
		on_ip_packet(flow, packet);
		break;
	case PP_PT_MODE_EXEC:
		flow->next_bits = packet->payload & 1 ? 64 : packet->payload & 2 ? 32 : 16;
		break;
	case PP_PT_MODE_TSX:
		if (!flow->in_psb && flow->position)
			flow->next_fup = packet->payload & 2 ? FUP_INTERRUPT : FUP_PLACE;
		break;
	case PP_PT_SYNC:
		flow->last_ip = 0;
		/* fall through */
	case PP_PT_PSBEND:
		flow->in_psb = packet->type == PP_PT_SYNC;
		break;
	case PP_PT_OVF:
		lose_flow(flow, "the CPU's trace buffer overflowed");
		flow->in_psb = flow->clock.aligned = false;
		flow->next_fup = FUP_RESUME;
		break;
	case PP_PT_BAD:
		lose_flow(flow, "bytes that are no packet");
		flow->synchronised = false;
		break;
	default:
		if (packet->has_fup)
			flow->next_fup = FUP_PLACE;
		else if (pp_pt_clock_update(&flow->clock, &flow->params, packet))
			pp_pt_trail_mark(&flow->context->trail)->time = pp_pt_flow_time(flow);
	}
}

/*
 * The hot loop: short TNTs and TIPs, for as long as nothing unusual happens. It keeps its state in
 * registers, and leaves a packet that it cannot finish to the general code. Returns where it got
 * to.
 */
static const uint8_t *run_fast(struct pp_pt_flow *flow, const uint8_t *at, const uint8_t *end)
{
	struct pp_pt_code *code = &flow->context->code;
	struct pp_pt_trail *trail = &flow->context->trail;
	uint32_t *row = trail->ids + trail->count, *const rows_end = trail->ids + PP_BATCH_ROWS - 8;
	uint32_t position = flow->position, top = flow->return_top;
	unsigned int unused_bits = PP_PT_NO_BITS;

	while (at < end && row < rows_end && unused_bits == PP_PT_NO_BITS) {
		const unsigned int head = *at;
		const struct pp_pt_step *step;

		if (!(head & 1) && head > 2) {
			at++;
			unused_bits = head >> 1;
			do {
				step = pp_pt_step(code, position, unused_bits);
				if (PP_UNLIKELY(step->end > PP_PT_RETURN || row >= rows_end + 7))
					break;
				if (step->end == PP_PT_RETURN && !step->call_count &&
				    !flow->returns[(top - 1) % RETURN_DEPTH])
					break;
				*row++ = step->path;
				for (size_t i = 0; i < step->call_count; i++)
					flow->returns[top++ % RETURN_DEPTH] = step->returns[i];
				position = step->next;
				if (step->end == PP_PT_RETURN) {
					position = flow->returns[--top % RETURN_DEPTH];
					flow->returns[top % RETURN_DEPTH] = 0;
				}
				unused_bits = step->bits;
			} while (unused_bits != PP_PT_NO_BITS);
		} else if (head == 0x2d || head == 0x4d || head == 0x6d) {
			step = pp_pt_step(code, position, PP_PT_NO_BITS);
			if (step->end != PP_PT_NEED_TIP && step->end != PP_PT_TIP_RETURN)
				break;
			*row++ = step->path;
			for (size_t i = 0; i < step->call_count; i++)
				flow->returns[top++ % RETURN_DEPTH] = step->returns[i];
			if (step->end == PP_PT_TIP_RETURN)
				flow->returns[--top % RETURN_DEPTH] = 0;
			flow->last_ip =
				pp_pt_expand_ip(flow->last_ip, head >> 5, pp_load_le64(at + 1));
			at += 1 + 2 * (head >> 5);
			position = position_of(flow, flow->last_ip);
		} else {
			break;
		}
	}
	trail->count = (size_t)(row - trail->ids);
	flow->position = position;
	flow->return_top = top;
	if (unused_bits != PP_PT_NO_BITS)
		run(flow, unused_bits);
	return at;
}

/* Returns how many bytes it used; the rest are the start of a packet. */
static size_t decode(struct pp_pt_flow *flow, struct pp_bytes bytes)
{
	const uint8_t *at = bytes.data, *end = at + bytes.size;
	struct pp_pt_packet packet;

	for (;;) {
		if (!flow->synchronised) {
			const uint8_t *psb =
				memmem(at, (size_t)(end - at), PP_PT_PSB, PP_PT_PACKET_MAX);

			if (!psb)
				return bytes.size -
				       PP_MIN((size_t)(end - at), PP_PT_PACKET_MAX - 1);
			at = psb;
			flow->synchronised = true;
		}
		if (flow->position && !flow->awaiting_tip && flow->bits == flow->next_bits &&
		    end - at > PP_PT_PACKET_MAX)
			at = run_fast(flow, at, end - PP_PT_PACKET_MAX);
		if (!pp_pt_parse((struct pp_bytes){ at, (size_t)(end - at) }, &packet))
			return (size_t)(at - bytes.data);
		at += packet.size;
		on_packet(flow, &packet);
	}
}

/* Finishes a packet that began in the last chunk. Returns how many of the new bytes that took. */
static size_t decode_seam(struct pp_pt_flow *flow, struct pp_bytes bytes)
{
	uint8_t seam[2 * PP_PT_PACKET_MAX];
	const size_t old = flow->partial_size, added = PP_MIN(bytes.size, PP_PT_PACKET_MAX);

	memcpy(seam, flow->partial, old);
	memcpy(seam + old, bytes.data, added);

	const size_t used = decode(flow, (struct pp_bytes){ seam, old + added });

	flow->partial_size = used < old ? old + added - used : 0;
	memcpy(flow->partial, seam + used, flow->partial_size);
	return used < old ? added : used - old;
}

void pp_pt_flow_feed(struct pp_pt_flow *flow, const struct pp_trace_chunk *chunk)
{
	struct pp_pt_trail *trail = &flow->context->trail;
	struct pp_bytes bytes = chunk->bytes;

	/* perf pads a chunk with up to seven zeros, which the next one's offset does not count. */
	if (flow->next_offset - chunk->offset >= 8) {
		if (flow->position)
			lose_flow(flow, "trace bytes are missing");
		flow->synchronised = false;
		flow->partial_size = 0;
	}
	flow->next_offset = chunk->offset + bytes.size;
	flow->clock.reference = chunk->reference;
	flow->context->code.no_return_compression = flow->params.no_return_compression;
	trail->cpu = flow->cpu;
	pp_pt_trail_mark(trail)->time = pp_pt_flow_time(flow);
	find_thread(flow);

	size_t used = flow->partial_size ? decode_seam(flow, bytes) : 0;

	if (!flow->partial_size) {
		used += decode(flow, (struct pp_bytes){ bytes.data + used, bytes.size - used });
		flow->partial_size = bytes.size - used;
		memcpy(flow->partial, bytes.data + used, flow->partial_size);
	}
	pp_pt_trail_flush(trail);
}
