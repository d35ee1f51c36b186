/* What x86 code itself tells of its frame, where no table does. */
#pragma once

#include "code/unwind/rules.h"

/*
 * Follows the code from an address to a return, and sees what it takes off the stack. False if no
 * return is found. `rule` has room for a recovery of every register.
 */
PP_CHECKED bool pp_x86_infer_rule(const struct pp_registers *machine, const struct pp_elf *file,
				  uint64_t vaddr, bool returned_to, struct pp_rule *rule);

/* Whether the bytes before an address can be a call. */
bool pp_x86_follows_call(const struct pp_elf *file, uint64_t vaddr);

/* Whether it is the start of a thread, which clears the frame pointer, or the end of a goroutine.
 */
bool pp_x86_is_outermost(const struct pp_elf *file, uint64_t return_address);
