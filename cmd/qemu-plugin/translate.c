/* Describes each new block to the recorder, and has QEMU call us when it runs. */
#include "plugin.h"

#include "behaviour.h"
#include "internals.h"

enum {
	INSN_MAX = 15, /* bytes */
};

/* Where a block's instructions lie. */
struct layout {
	uint16_t start; /* in its page */
	uint16_t count;
	uint8_t sizes[];
};

static uint32_t next_number;
static atomic_uint block_count;
static struct layout *layouts[PP_SOFT_BLOCKS]; /* by number, if faults can be placed */

struct block {
	struct qemu_plugin_tb *tb;
	uint64_t address;
	const uint8_t *bytes;
	size_t count, size;
	const struct pp_qemu_origin *origin;
	unsigned int marks;
	enum pp_qemu_ending ending;
	uint8_t sizes[PP_SOFT_BLOCK_INSNS], behaviours[PP_SOFT_BLOCK_INSNS];
};

/* A fault that can be placed needs no provision. At the end of a page there may be a fragment. */
static enum pp_qemu_behaviour behaviour_of(struct pp_bytes insn, uint64_t address)
{
	if (pp_qemu_places_faults() && insn.size &&
	    address % PP_QEMU_PAGE < PP_QEMU_PAGE - INSN_MAX && pp_qemu_is_plain(insn))
		return PP_QEMU_SAFE;
	return pp_qemu_behaviour_of(insn);
}

static void read_block(struct block *block)
{
	const size_t listed = PP_MIN(qemu_plugin_tb_n_insns(block->tb), PP_SOFT_BLOCK_INSNS);

	for (size_t i = 0; i < listed; i++) {
		const size_t size = qemu_plugin_insn_size(qemu_plugin_tb_get_insn(block->tb, i));
		const enum pp_qemu_behaviour behaviour =
			behaviour_of((struct pp_bytes){ block->bytes + block->size, size },
				     block->address + block->size);

		/* This also drops a fragment that QEMU lists, and then leaves for the next page. */
		if (behaviour == PP_QEMU_FAULTS && i && i == listed - 1)
			break;
		block->sizes[i] = (uint8_t)size;
		block->behaviours[i] = (uint8_t)behaviour;
		block->size += size;
		block->count++;
	}
}

static void keep_layout(const struct block *block, uint32_t number)
{
	struct layout *layout = pp_alloc(1, sizeof(*layout) + block->count);

	layout->start = (uint16_t)(block->address % PP_QEMU_PAGE);
	layout->count = (uint16_t)block->count;
	memcpy(layout->sizes, block->sizes, block->count);
	free(layouts[number]);
	layouts[number] = layout;
}

uint32_t pp_qemu_word_at_fault(uint32_t word, const void *context)
{
	const struct layout *layout = layouts[word >> PP_SOFT_BLOCK_SHIFT];
	uint64_t address;

	if (layout && pp_qemu_place_fault(context, &address))
		for (uint32_t i = 0, at = layout->start; i < layout->count;
		     at += layout->sizes[i++])
			if ((at - address) % PP_QEMU_PAGE == 0)
				return (word & ~(uint32_t)PP_SOFT_UNBEGUN) | PP_SOFT_FAULTED |
				       (layout->count - 1 - i);
	return word | PP_SOFT_FAULTED;
}

static void post_block(const struct block *block, uint32_t number)
{
	const struct pp_soft_range origin = block->origin->range;
	const bool restarts = block->behaviours[block->count - 1] == PP_QEMU_MAY_RESTART;
	uint8_t payload[PP_SOFT_PAYLOAD_MAX];
	size_t size = block->count + block->size;

	pp_qemu_post_origin(block->origin);
	memcpy(payload, block->sizes, block->count);
	memcpy(payload + block->count, block->bytes, block->size);
	if (!origin.inode)
		size += pp_qemu_read_ahead(block->address,
					   (struct pp_bytes){ block->bytes, block->size },
					   origin.end, payload + size);
	pp_qemu_post((struct pp_soft_message){ PP_SOFT_BLOCK,
					       .block = { block->address, number,
							  (uint16_t)block->count, restarts } },
		     (struct pp_bytes){ payload, size });
}

static void *as_data(uintptr_t value)
{
	return (void *)value; /* NOLINT(performance-no-int-to-ptr) */
}

static bool repeats(const struct block *block)
{
	return block->ending >= PP_QEMU_REP_STORE;
}

static void watch_start(const struct block *block, uintptr_t word)
{
	const bool lone = repeats(block) && block->count == 1;
	const uintptr_t marks = block->marks | (lone ? PP_QEMU_LONE_REPEAT : 0);
	qemu_exec_cb *callback = lone ? pp_qemu_on_lone_repeat : pp_qemu_on_block;

	if (pp_soft_scope_is_partial(&pp_qemu.channel->scope))
		callback = pp_qemu_on_scoped_block;
	qemu_plugin_register_vcpu_tb_exec_cb(block->tb, callback, QEMU_PLUGIN_CB_NO_REGS,
					     as_data(marks << PP_QEMU_MARKS_SHIFT | word));
}

static void watch_insn(const struct block *block, size_t index, qemu_mem_cb *callback,
		       uintptr_t flags)
{
	qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(block->tb, index), callback,
					 QEMU_PLUGIN_CB_NO_REGS, QEMU_PLUGIN_MEM_RW,
					 as_data(flags));
}

static void watch_memory(const struct block *block)
{
	static const uintptr_t flags[] = {
		[PP_QEMU_CALL] = PP_QEMU_HAS_SLOT | PP_QEMU_BY_STORE,
		[PP_QEMU_RETURN] = PP_QEMU_HAS_SLOT,
		[PP_QEMU_REP_STORE] = PP_QEMU_BY_STORE,
		[PP_QEMU_REP_COMPARE] = PP_QEMU_TWO_LOADS,
	};
	const size_t last = block->count - 1;

	if (pp_qemu.channel->accesses)
		for (size_t i = 0, offset = 0; i <= last; offset += block->sizes[i++])
			watch_insn(block, i, pp_qemu_on_access,
				   offset % PP_QEMU_PAGE | (i == last ? flags[block->ending] : 0));
	if (repeats(block))
		watch_insn(block, last, pp_qemu_on_iteration, flags[block->ending]);
}

/*
 * One call covers the instructions up to the next that may fault. If the word is still the same
 * when the block is left, that instruction is where it stopped, unless a fault is placed earlier.
 */
static void instrument(const struct block *block, uint32_t number)
{
	for (size_t first = 0, last; first < block->count; first = last + 1) {
		for (last = first;
		     last + 1 < block->count && block->behaviours[last] == PP_QEMU_SAFE;)
			last++;

		const uintptr_t word =
			number << PP_SOFT_BLOCK_SHIFT | (block->count - 1 - last) |
			(block->behaviours[last] == PP_QEMU_FAULTS ? PP_SOFT_FAULTED : 0);

		if (first)
			qemu_plugin_register_vcpu_insn_exec_cb(
				qemu_plugin_tb_get_insn(block->tb, first), pp_qemu_on_progress,
				QEMU_PLUGIN_CB_NO_REGS, as_data(word));
		else
			watch_start(block, word);
	}
	watch_memory(block);
}

static enum pp_qemu_ending ending_at(const struct block *block, size_t index)
{
	const struct qemu_plugin_insn *last = qemu_plugin_tb_get_insn(block->tb, index);

	return pp_qemu_ending_of(
		(struct pp_bytes){ block->bytes + (qemu_plugin_insn_vaddr(last) - block->address),
				   qemu_plugin_insn_size(last) });
}

/* Returns whether the block is to be seen at all. */
static bool apply_scope(struct block *block)
{
	if (!pp_soft_scope_is_partial(&pp_qemu.channel->scope))
		return true;
	block->marks = pp_qemu_marks_at(block->origin, block->address);
	return !pp_qemu_leaves_bare(block->marks,
				    ending_at(block, qemu_plugin_tb_n_insns(block->tb) - 1) ==
					    PP_QEMU_MAY_LOOP);
}

void pp_qemu_on_translate(qemu_plugin_id_t id, struct qemu_plugin_tb *tb)
{
	(void)id;
	if (!qemu_plugin_tb_n_insns(tb) || pp_qemu.channel->closed)
		return;

	const struct qemu_plugin_insn *first = qemu_plugin_tb_get_insn(tb, 0);
	const uint64_t address = qemu_plugin_insn_vaddr(first);
	struct block block = { tb, address, qemu_plugin_insn_haddr(first) };

	if (!pp_qemu.number) {
		pp_qemu.guest_base = (uintptr_t)block.bytes - address;
		pp_qemu_start();
		pp_qemu_find_registers(address);
		pp_qemu_scope_start();
	}
	/* The vsyscall page has no bytes: QEMU emulates each call as a whole. */
	if (!block.bytes || address >> 63)
		return;
	block_count++;
	block.origin = pp_qemu_find_origin(address);
	if (!apply_scope(&block))
		return;
	if (next_number == PP_SOFT_BLOCKS) {
		pp_qemu_post_text(PP_SOFT_UNTRACED,
				  "blocks of code are not in the trace: a process has too many");
		return;
	}
	read_block(&block);
	if (!block.count)
		return;
	block.ending = ending_at(&block, block.count - 1);
	if (pp_qemu_places_faults())
		keep_layout(&block, next_number);
	post_block(&block, next_number);
	instrument(&block, next_number++);
}

/* QEMU has dropped all its blocks, so their numbers can be used again. */
void pp_qemu_on_flush(qemu_plugin_id_t id)
{
	(void)id;
	if (pp_qemu.number)
		pp_qemu_post_all_progress();
	next_number = 0;
	block_count = 0;
	pp_qemu_scope_on_flush();
}

uint32_t pp_qemu_block_count(void)
{
	return atomic_load_explicit(&block_count, memory_order_relaxed);
}
