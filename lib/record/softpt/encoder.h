/*
 * Encodes the blocks that one thread executes as a user-only Intel PT trace. Where a block led is
 * known only from the next one, so the packets lag one block behind. A block that cannot follow
 * from the last is a signal handler, and is encoded as hardware encodes an interrupt.
 */
#pragma once

#include "record/softpt/block.h"
#include "record/softpt/event.h"
#include "record/softpt/packets.h"

enum {
	PP_SOFT_RETURN_DEPTH = 64,
	PP_SOFT_BACK_BRANCHES = 32,
};

/* What all threads share. */
struct pp_soft_totals {
	uint64_t clock;     /* the TSC: one tick for each instruction */
	uint64_t guessed;   /* conditional branches whose outcome a signal hid */
	uint64_t uncounted; /* turns of a jump to itself, which packets cannot express */
};

struct pp_soft_encoder {
	struct pp_soft_packets out;
	uint64_t offset; /* of out.bytes in the whole trace */

	/* Private. */
	const struct pp_soft_event *event;
	struct pp_soft_totals *totals;
	struct pp_soft_block current;
	struct pp_soft_block repeat; /* one whose REP instruction a signal interrupted */
	uint64_t next_psb;           /* an offset */
	uint64_t next_status; /* the clock at which to see whether a PSB or the time is due */
	uint64_t told;        /* the clock at the last timing packet */
	unsigned int return_top, return_depth, back_count;
	bool idle;
	uint64_t returns[PP_SOFT_RETURN_DEPTH];
	/* Direct branches backwards since the last packet. */
	struct pp_soft_branch {
		uint64_t from, to;
	} back[PP_SOFT_BACK_BRANCHES];
};

void pp_soft_encoder_init(struct pp_soft_encoder *encoder, const struct pp_soft_event *event,
			  struct pp_soft_totals *totals);
void pp_soft_encoder_deinit(struct pp_soft_encoder *encoder);

/*
 * The fast way: encodes the words of a ring for as long as each is a whole block of this epoch.
 * Returns how many it took.
 */
size_t pp_soft_encode_words(struct pp_soft_encoder *encoder, const uint32_t *words, size_t count,
			    const struct pp_soft_block *blocks, size_t block_count, uint32_t epoch);

/* The general way: leave for a block's address, perhaps pause, then enter the block. */
void pp_soft_encode_leave(struct pp_soft_encoder *encoder, uint64_t address, bool is_handler);
void pp_soft_encode_enter(struct pp_soft_encoder *encoder, const struct pp_soft_block *block);

/* In place of leaving and entering: the block at this address is out of the scope. */
void pp_soft_encode_exit(struct pp_soft_encoder *encoder, uint64_t address, bool is_handler);

/* Turns tracing off, as at a context switch. Time and mappings may change before the entry. */
void pp_soft_encode_pause(struct pp_soft_encoder *encoder, uint64_t address);

/* Makes the next packet a PSB. False if tracing is on, or this has been done already. */
bool pp_soft_encode_idle(struct pp_soft_encoder *encoder);

/* The thread has died, or a signal has taken it away. */
void pp_soft_encode_stop(struct pp_soft_encoder *encoder);

/* The REP instruction of the last block. If a fault stopped it, that block ends before it. */
static inline uint64_t pp_soft_encoder_repeating(const struct pp_soft_encoder *encoder)
{
	return encoder->current.exit == PP_SOFT_REPEAT ? pp_soft_block_last(&encoder->current)
						       : pp_soft_block_end(&encoder->current);
}

/* Call it when out.bytes have been sent. */
void pp_soft_encoder_drop_bytes(struct pp_soft_encoder *encoder);
