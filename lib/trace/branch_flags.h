/* The flags that perf gives a branch, by the kind of instruction that took it. */
#pragma once

#include "stream/branch.h"
#include "stream/defs.h"

static inline uint32_t pp_branch_flags_of(enum pp_insn_kind kind)
{
	static const uint32_t flags[PP_INSN_KIND_END] = {
		[PP_INSN_CONDITIONAL] = PP_BRANCH_CONDITIONAL,
		[PP_INSN_CALL] = PP_BRANCH_CALL,
		[PP_INSN_INDIRECT_CALL] = PP_BRANCH_CALL,
		[PP_INSN_FAR_CALL] = PP_BRANCH_CALL,
		[PP_INSN_RETURN] = PP_BRANCH_RETURN,
		[PP_INSN_FAR_RETURN] = PP_BRANCH_RETURN,
		[PP_INSN_SYSCALL] = PP_BRANCH_CALL | PP_BRANCH_SYSCALL,
		[PP_INSN_SYSRET] = PP_BRANCH_RETURN | PP_BRANCH_SYSCALL,
		[PP_INSN_INTERRUPT] = PP_BRANCH_CALL | PP_BRANCH_INTERRUPT,
		[PP_INSN_IRET] = PP_BRANCH_RETURN | PP_BRANCH_INTERRUPT,
		[PP_INSN_VMENTRY] = PP_BRANCH_CALL | PP_BRANCH_VMENTRY,
	};

	return PP_BRANCH | flags[kind];
}
