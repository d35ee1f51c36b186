/* The bits of the columns `flags` (perf's PERF_IP_FLAG_*) and `branch_info`. */
#pragma once

enum pp_branch_flag {
	PP_BRANCH = 1 << 0,
	PP_BRANCH_CALL = 1 << 1,
	PP_BRANCH_RETURN = 1 << 2,
	PP_BRANCH_CONDITIONAL = 1 << 3,
	PP_BRANCH_SYSCALL = 1 << 4, /* with CALL or RETURN */
	PP_BRANCH_ASYNC = 1 << 5,
	PP_BRANCH_INTERRUPT = 1 << 6,
	PP_BRANCH_TX_ABORT = 1 << 7,
	PP_BRANCH_TRACE_BEGIN = 1 << 8,
	PP_BRANCH_TRACE_END = 1 << 9,
	PP_BRANCH_IN_TX = 1 << 10,
	PP_BRANCH_VMENTRY = 1 << 11,
	PP_BRANCH_VMEXIT = 1 << 12,
	PP_BRANCH_INTR_DISABLE = 1 << 13,
	PP_BRANCH_INTR_TOGGLE = 1 << 14,
	PP_BRANCH_MISS = 1 << 15,
	PP_BRANCH_NOT_TAKEN = 1 << 16,
};

enum pp_branch_info_flag {
	PP_BRANCH_INFO_MISPREDICTED = 1 << 0,
	PP_BRANCH_INFO_PREDICTED = 1 << 1,
	PP_BRANCH_INFO_IN_TX = 1 << 2,
	PP_BRANCH_INFO_ABORT = 1 << 3,
};
