/* The ways in which an instruction may end a block early. */
#pragma once

#include "base/compiler.h"

enum pp_qemu_behaviour {
	PP_QEMU_SAFE,
	PP_QEMU_MAY_FAULT,
	PP_QEMU_MAY_RESTART, /* if it is last, only the next block tells whether it has finished */
	PP_QEMU_FAULTS,      /* it never completes */
};

enum pp_qemu_behaviour pp_qemu_behaviour_of(struct pp_bytes insn);

/*
 * Whether a whole instruction is one of the common ones that QEMU translates without a helper and
 * without a check of alignment. Any fault of theirs is a fault of the translated code itself.
 */
bool pp_qemu_is_plain(struct pp_bytes insn);

/* What matters of an instruction that ends a block. */
enum pp_qemu_ending {
	PP_QEMU_OTHER,
	PP_QEMU_CALL,
	PP_QEMU_RETURN,
	PP_QEMU_MAY_LOOP, /* a jump backwards, or to anywhere */
	PP_QEMU_REP_STORE,
	PP_QEMU_REP_LOAD,
	PP_QEMU_REP_COMPARE,
};

enum pp_qemu_ending pp_qemu_ending_of(struct pp_bytes insn);
