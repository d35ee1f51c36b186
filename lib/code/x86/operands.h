/* A 64-bit instruction with its operands, from Zydis. It is inline for the sake of QEMU's plugin.
 */
#pragma once

#include "base/buf.h"

#include <Zydis/Zydis.h>

static inline bool pp_x86_decode_operands(struct pp_bytes bytes, ZydisDecodedInstruction *insn,
					  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT])
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(
		ZydisDecoderDecodeFull(&decoder, bytes.data, bytes.size, insn, operands));
}
