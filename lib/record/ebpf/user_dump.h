/* A thread's registers and the top of its user stack, as taken on this machine. */
#pragma once

#include "stream/registers.h"

#include <linux/types.h>

/* All zero is none. */
struct pp_user_dump {
	uint64_t abi, mask;                   /* as in a sample */
	uint64_t registers[PP_REGISTERS_MAX]; /* one for each bit of the mask */
	struct pp_bytes bytes;                /* from the stack pointer on */
};

/* The registers that say where a thread is. Without a link register, `link` is `ip`. */
struct pp_user_place {
	uint64_t ip, sp, link;
};

/* `words` are the first PP_PT_REGS_WORDS of a struct pt_regs. */
struct pp_user_dump pp_user_dump_of_pt_regs(const __u64 *words, struct pp_bytes bytes);

/* For a thread of which only these are known. The other registers are 0. */
struct pp_user_dump pp_user_dump_at(uint64_t ip, uint64_t sp, uint64_t second_argument,
				    bool is_32_bit);

struct pp_user_place pp_user_dump_place(const struct pp_user_dump *dump);

/* If the thread is in a system call: its second argument. */
uint64_t pp_user_dump_second_argument(const struct pp_user_dump *dump);

/* At the entry to a system call, given its first two arguments. */
bool pp_user_dump_enters_32_bit_call(const struct pp_user_dump *dump, uint64_t first,
				     uint64_t second);

/* Sets the columns of a batch's last row. */
void pp_user_dump_set(const struct pp_user_dump *dump, struct pp_batch *batch);
