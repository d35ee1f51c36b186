#include "record/softpt/encoder.h"

#include "record/softpt/channel.h"

enum {
	TIME_PERIOD = 2048, /* instructions */

	BYTES_PER_INSN = 8, /* of trace, at most, on average */
	PREFETCH_WORDS = 8,
	PSB_PERIOD_UNIT = 2048, /* bytes */
};

void pp_soft_encoder_init(struct pp_soft_encoder *encoder, const struct pp_soft_event *event,
			  struct pp_soft_totals *totals)
{
	*encoder = (struct pp_soft_encoder){ .out.bits = PP_PT_NO_BITS,
					     .event = event,
					     .totals = totals };
}

void pp_soft_encoder_deinit(struct pp_soft_encoder *encoder)
{
	pp_buf_free(&encoder->out.bytes);
}

void pp_soft_encoder_drop_bytes(struct pp_soft_encoder *encoder)
{
	encoder->offset += encoder->out.bytes.size;
	pp_buf_free(&encoder->out.bytes);
}

static bool is_on(const struct pp_soft_encoder *encoder)
{
	return encoder->current.exit != PP_SOFT_NOWHERE;
}

static void put_disable(struct pp_soft_encoder *encoder)
{
	pp_soft_put(&encoder->out, PP_PT_OPC_TIP_PGD, 0, 0);
}

static void set_off(struct pp_soft_encoder *encoder)
{
	encoder->current.exit = PP_SOFT_NOWHERE;
	encoder->back_count = 0;
}

static void turn_off(struct pp_soft_encoder *encoder)
{
	put_disable(encoder);
	set_off(encoder);
}

static void put_empty_interrupt(struct pp_soft_encoder *encoder, uint64_t address)
{
	pp_soft_put_ip(&encoder->out, PP_PT_OPC_FUP, address);
	put_disable(encoder);
	pp_soft_put_ip(&encoder->out, PP_PT_OPC_TIP_PGE, address);
}

/*
 * A loop of direct branches makes no packets, so a decoder cannot count its turns. An interrupt on
 * each side of each backward branch walks the decoder through them.
 */
PP_COLD static void spell_out_loop(struct pp_soft_encoder *encoder)
{
	for (unsigned int i = 0; i < encoder->back_count; i++) {
		const struct pp_soft_branch branch = encoder->back[i];

		if (branch.from == branch.to) {
			encoder->totals->uncounted++;
			continue;
		}
		put_empty_interrupt(encoder, branch.from);
		put_empty_interrupt(encoder, branch.to);
	}
	encoder->back_count = 0;
}

/* Stops before the instruction at `address`. */
static void interrupt(struct pp_soft_encoder *encoder, uint64_t address)
{
	for (unsigned int i = 0; i < encoder->back_count; i++)
		if (address >= encoder->back[i].to && address <= encoder->back[i].from)
			spell_out_loop(encoder);
	pp_soft_put_ip(&encoder->out, PP_PT_OPC_FUP, address);
	turn_off(encoder);
}

static void put_time(struct pp_soft_encoder *encoder)
{
	pp_soft_put_tsc(&encoder->out, encoder->totals->clock);
	encoder->told = encoder->totals->clock;
}

static inline void push_return(struct pp_soft_encoder *encoder, uint64_t address)
{
	encoder->returns[encoder->return_top++ % PP_SOFT_RETURN_DEPTH] = address;
	encoder->return_depth += encoder->return_depth < PP_SOFT_RETURN_DEPTH;
}

static inline void put_target(struct pp_soft_encoder *encoder, uint64_t address)
{
	pp_soft_put_ip(&encoder->out, PP_PT_OPC_TIP, address);
	encoder->back_count = 0;
}

static inline void put_bit(struct pp_soft_encoder *encoder, bool taken)
{
	pp_soft_put_bit(&encoder->out, taken);
	encoder->back_count = 0;
}

static inline bool is_expected_return(const struct pp_soft_encoder *encoder, uint64_t address)
{
	return encoder->return_depth &&
	       encoder->returns[(encoder->return_top - 1) % PP_SOFT_RETURN_DEPTH] == address;
}

/* Decoders differ on whether a return with a TIP pops their stack, so none is used after it. */
static inline void put_return(struct pp_soft_encoder *encoder, uint64_t address)
{
	if (is_expected_return(encoder, address) && !encoder->event->noretcomp) {
		encoder->return_top--;
		encoder->return_depth--;
		put_bit(encoder, true);
	} else {
		encoder->return_depth = 0;
		put_target(encoder, address);
	}
}

static inline void take_direct(struct pp_soft_encoder *encoder, const struct pp_soft_block *from)
{
	if (from->target > pp_soft_block_last(from))
		return;
	encoder->back[encoder->back_count++] =
		(struct pp_soft_branch){ pp_soft_block_last(from), from->target };
	if (PP_UNLIKELY(encoder->back_count == PP_SOFT_BACK_BRANCHES))
		spell_out_loop(encoder);
}

/* Encodes the way from a block to an address. False, with nothing done, if there is none. */
static inline __attribute__((always_inline)) bool
follow(struct pp_soft_encoder *encoder, const struct pp_soft_block *from, uint64_t address)
{
	const uint64_t end = pp_soft_block_end(from);

	if (PP_LIKELY(from->exit == PP_SOFT_CONDITIONAL)) {
		if (PP_UNLIKELY(!((address == end) | (address == from->target))))
			return false;
		put_bit(encoder, address != end);
		return true;
	}
	switch (from->exit) {
	case PP_SOFT_FALL:
		return address == end;
	case PP_SOFT_REPEAT:
		if (address != pp_soft_block_last(from))
			return address == end;
		encoder->totals->clock--; /* it counts once */
		return true;
	case PP_SOFT_CALL:
	case PP_SOFT_JUMP:
		if (address != from->target)
			return false;
		/* A call to the next instruction only reads the IP, and is not stacked. */
		if (from->exit == PP_SOFT_CALL && address != end)
			push_return(encoder, end);
		take_direct(encoder, from);
		return true;
	case PP_SOFT_INDIRECT_CALL:
		push_return(encoder, end);
		/* fall through */
	case PP_SOFT_INDIRECT_JUMP:
		put_target(encoder, address);
		return true;
	case PP_SOFT_RETURN:
		put_return(encoder, address);
		return true;
	default:
		return false;
	}
}

void pp_soft_encode_stop(struct pp_soft_encoder *encoder)
{
	const struct pp_soft_block from = encoder->current;

	switch (from.exit) {
	case PP_SOFT_NOWHERE:
		return;
	case PP_SOFT_CONDITIONAL:
		encoder->totals->guessed++;
		put_bit(encoder, false);
		/* fall through */
	case PP_SOFT_FALL:
		interrupt(encoder, pp_soft_block_end(&from));
		break;
	case PP_SOFT_REPEAT:
		encoder->totals->clock--;
		encoder->repeat = from;
		interrupt(encoder, pp_soft_block_last(&from));
		break;
	case PP_SOFT_JUMP:
	case PP_SOFT_CALL:
		take_direct(encoder, &from);
		interrupt(encoder, from.target);
		break;
	default:
		/* The branch was taken to an unknown place. Only a far one may have no address. */
		pp_soft_put_ip(&encoder->out, PP_PT_OPC_TIP_PGD, 0);
		set_off(encoder);
	}
	encoder->return_depth = 0;
}

void pp_soft_encode_leave(struct pp_soft_encoder *encoder, uint64_t address, bool is_handler)
{
	const bool goes_anywhere = encoder->current.exit >= PP_SOFT_INDIRECT_JUMP;

	if ((is_handler && goes_anywhere) || !follow(encoder, &encoder->current, address))
		pp_soft_encode_stop(encoder);
}

/*
 * As with hardware's filters, a TIP.PGD tells where the branch led. Decoders look for a direct
 * one only if they know of filters; otherwise an interrupt says the same.
 */
void pp_soft_encode_exit(struct pp_soft_encoder *encoder, uint64_t address, bool is_handler)
{
	const struct pp_soft_block *from = &encoder->current;
	const bool direct = from->exit >= PP_SOFT_CONDITIONAL && from->exit <= PP_SOFT_CALL;
	const bool filtered = *encoder->event->filters && !strstr(encoder->event->filters, "stop ");

	if (direct ? filtered && address == from->target && address != pp_soft_block_end(from)
		   : from->exit >= PP_SOFT_INDIRECT_JUMP && !is_handler) {
		pp_soft_put_ip(&encoder->out, PP_PT_OPC_TIP_PGD, address);
		set_off(encoder);
	} else {
		pp_soft_encode_leave(encoder, address, is_handler);
	}
	pp_soft_encode_pause(encoder, address);
}

void pp_soft_encode_pause(struct pp_soft_encoder *encoder, uint64_t address)
{
	if (is_on(encoder))
		interrupt(encoder, address);
	encoder->return_depth = 0;
}

bool pp_soft_encode_idle(struct pp_soft_encoder *encoder)
{
	if (is_on(encoder) || encoder->idle)
		return false;
	encoder->next_psb = 0;
	return encoder->idle = true;
}

static uint64_t size_so_far(const struct pp_soft_encoder *encoder)
{
	return encoder->offset + encoder->out.bytes.size;
}

static void put_psb(struct pp_soft_encoder *encoder, uint64_t address)
{
	encoder->next_psb =
		size_so_far(encoder) + ((uint64_t)PSB_PERIOD_UNIT << encoder->event->psb_period);
	encoder->return_depth = 0;
	encoder->idle = false;
	pp_soft_put_psb(&encoder->out);
	put_time(encoder);
	pp_soft_put_64_bit_mode(&encoder->out);
	if (is_on(encoder))
		pp_soft_put_ip(&encoder->out, PP_PT_OPC_FUP, address);
	pp_soft_put_psbend(&encoder->out);
}

static inline bool status_is_due(const struct pp_soft_encoder *encoder)
{
	return encoder->totals->clock >= encoder->next_status && !encoder->back_count;
}

/* While tracing is off, mappings may have changed, so the time must be exact. */
static void put_status(struct pp_soft_encoder *encoder, uint64_t address)
{
	const uint64_t now = encoder->totals->clock;

	if (size_so_far(encoder) >= encoder->next_psb)
		put_psb(encoder, address);
	else if (!is_on(encoder) || now >= encoder->told + TIME_PERIOD)
		put_time(encoder);

	const uint64_t room = encoder->next_psb - PP_MIN(encoder->next_psb, size_so_far(encoder));

	encoder->next_status = PP_MIN(encoder->told + TIME_PERIOD, now + room / BYTES_PER_INSN);
}

/* If a handler returns to just after an interrupted REP instruction, that had finished. */
static uint64_t resume_repeat(struct pp_soft_encoder *encoder, uint64_t address)
{
	const uint64_t last = pp_soft_block_last(&encoder->repeat);

	if (!encoder->repeat.size ||
	    (address != last && address != pp_soft_block_end(&encoder->repeat)))
		return address;
	encoder->repeat.size = 0;
	encoder->totals->clock += address != last;
	return last;
}

void pp_soft_encode_enter(struct pp_soft_encoder *encoder, const struct pp_soft_block *block)
{
	if (!is_on(encoder)) {
		put_status(encoder, block->address);
		pp_soft_put_64_bit_mode(&encoder->out);
		pp_soft_put_ip(&encoder->out, PP_PT_OPC_TIP_PGE,
			       resume_repeat(encoder, block->address));
	} else if (status_is_due(encoder)) {
		put_status(encoder, block->address);
	}
	encoder->totals->clock += block->count;
	encoder->current = *block;
	if (block->exit == PP_SOFT_FAR)
		turn_off(encoder);
}

size_t pp_soft_encode_words(struct pp_soft_encoder *encoder, const uint32_t *words, size_t count,
			    const struct pp_soft_block *blocks, size_t block_count, uint32_t epoch)
{
	const struct pp_soft_block *from = &encoder->current;
	size_t taken = 0;

	for (; taken < count; taken++) {
		const uint32_t word = words[taken], number = word >> PP_SOFT_BLOCK_SHIFT;

		if (PP_UNLIKELY(word & PP_SOFT_TAG || number >= block_count))
			break;

		const struct pp_soft_block *block = &blocks[number];

		if (taken + PREFETCH_WORDS < count)
			__builtin_prefetch(
				&blocks[PP_MIN(words[taken + PREFETCH_WORDS] >> PP_SOFT_BLOCK_SHIFT,
					       block_count)]);
		if (PP_UNLIKELY(block->epoch != epoch || block->exit == PP_SOFT_FAR ||
				!follow(encoder, from, block->address)))
			break;
		if (PP_UNLIKELY(status_is_due(encoder)))
			put_status(encoder, block->address);
		encoder->totals->clock += block->count;
		from = block;
	}
	if (taken)
		encoder->current = *from;
	return taken;
}
