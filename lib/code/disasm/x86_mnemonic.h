/* Zydis's mnemonics as compilers and objdump spell them: je for jz, movzbl for movzx. */
#pragma once

#include "base/buf.h"

#include <Zydis/Zydis.h>

void pp_x86_add_mnemonic(struct pp_buf *out, const ZydisDecodedInstruction *insn,
			 const ZydisDecodedOperand *operands, bool intel);
