/* Describes each new block to the recorder, and has QEMU call us when it runs. */
#include "plugin.h"

#include <Zydis/Zydis.h>

enum behaviour {
	SAFE,
	MAY_FAULT,
	MAY_RESTART, /* if it is last, only the next block tells whether it has finished */
	FAULTS,      /* it never completes */
};

static uint32_t next_number;

static bool touches_memory(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands)
{
	for (size_t i = 0; i < insn->operand_count; i++)
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operands[i].mem.type != ZYDIS_MEMOP_TYPE_AGEN)
			return true;
	return false;
}

static enum behaviour behaviour_of(const uint8_t *bytes, size_t size)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction insn;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &insn, operands)) ||
	    insn.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED)
		return FAULTS;
	switch (insn.mnemonic) {
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return FAULTS;
	case ZYDIS_MNEMONIC_DIV:
	case ZYDIS_MNEMONIC_IDIV:
		return MAY_RESTART; /* its fault is not one that on_fault() sees */
	case ZYDIS_MNEMONIC_FWAIT:
	case ZYDIS_MNEMONIC_XGETBV:
		return MAY_FAULT;
	case ZYDIS_MNEMONIC_NOP:
		return SAFE;
	default:
		break;
	}
	if (insn.meta.category == ZYDIS_CATEGORY_STRINGOP &&
	    insn.attributes &
		    (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
		return MAY_RESTART;
	return touches_memory(&insn, operands) || insn.meta.category == ZYDIS_CATEGORY_SYSTEM ||
			       insn.meta.category == ZYDIS_CATEGORY_IO
		       ? MAY_FAULT
		       : SAFE;
}

struct block {
	struct qemu_plugin_tb *tb;
	const uint8_t *bytes;
	size_t count, size;
	uint8_t sizes[PP_SOFT_BLOCK_INSNS], behaviours[PP_SOFT_BLOCK_INSNS];
};

static void read_block(struct block *block)
{
	const size_t listed = PP_MIN(qemu_plugin_tb_n_insns(block->tb), PP_SOFT_BLOCK_INSNS);

	for (size_t i = 0; i < listed; i++) {
		const size_t size = qemu_plugin_insn_size(qemu_plugin_tb_get_insn(block->tb, i));
		const enum behaviour behaviour = behaviour_of(block->bytes + block->size, size);

		/* This also drops a fragment that QEMU lists, and then leaves for the next page. */
		if (behaviour == FAULTS && i && i == listed - 1)
			break;
		block->sizes[i] = (uint8_t)size;
		block->behaviours[i] = (uint8_t)behaviour;
		block->size += size;
		block->count++;
	}
}

static void post_block(const struct block *block, uint64_t address, uint32_t number)
{
	uint8_t payload[PP_SOFT_PAYLOAD_MAX];

	memcpy(payload, block->sizes, block->count);
	memcpy(payload + block->count, block->bytes, block->size);
	pp_qemu_post_origin(address);
	pp_qemu_post((struct pp_soft_message){ PP_SOFT_BLOCK,
					       .block = { address, number, (uint16_t)block->count,
							  block->behaviours[block->count - 1] ==
								  MAY_RESTART } },
		     (struct pp_bytes){ payload, block->count + block->size });
}

/*
 * One call covers the instructions up to the next that may fault. If the word is still the same
 * when the block is left, that instruction is where it stopped.
 */
static void instrument(const struct block *block, uint32_t number)
{
	for (size_t first = 0, last; first < block->count; first = last + 1) {
		for (last = first; last + 1 < block->count && block->behaviours[last] == SAFE;)
			last++;

		const uintptr_t word = number << PP_SOFT_BLOCK_SHIFT | (block->count - 1 - last) |
				       (block->behaviours[last] == FAULTS ? PP_SOFT_FAULTED : 0);
		void *data = (void *)word; /* NOLINT(performance-no-int-to-ptr) */

		if (first)
			qemu_plugin_register_vcpu_insn_exec_cb(
				qemu_plugin_tb_get_insn(block->tb, first), pp_qemu_on_progress,
				QEMU_PLUGIN_CB_NO_REGS, data);
		else
			qemu_plugin_register_vcpu_tb_exec_cb(block->tb, pp_qemu_on_block,
							     QEMU_PLUGIN_CB_NO_REGS, data);
	}
}

void pp_qemu_on_translate(qemu_plugin_id_t id, struct qemu_plugin_tb *tb)
{
	(void)id;
	if (!qemu_plugin_tb_n_insns(tb) || pp_qemu.channel->closed)
		return;

	const struct qemu_plugin_insn *first = qemu_plugin_tb_get_insn(tb, 0);
	const uint64_t address = qemu_plugin_insn_vaddr(first);
	struct block block = { tb, qemu_plugin_insn_haddr(first) };

	if (!pp_qemu.number) {
		pp_qemu.guest_base = (uintptr_t)block.bytes - address;
		pp_qemu.program = realpath(qemu_plugin_path_to_binary(), NULL);
		pp_qemu_start();
	}
	/* The vsyscall page has no bytes: QEMU emulates each call as a whole. */
	if (!block.bytes || address >> 63)
		return;
	if (next_number == PP_SOFT_BLOCKS) {
		pp_qemu_post_text(PP_SOFT_UNTRACED,
				  "blocks of code are not in the trace: a process has too many");
		return;
	}
	read_block(&block);
	if (!block.count)
		return;
	post_block(&block, address, next_number);
	instrument(&block, next_number++);
}

/* QEMU has dropped all its blocks, so their numbers can be used again. */
void pp_qemu_on_flush(qemu_plugin_id_t id)
{
	(void)id;
	if (pp_qemu.number)
		pp_qemu_post_all_progress();
	next_number = 0;
}
