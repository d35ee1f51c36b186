/* This machine's system calls and errors, by number. */
#pragma once

#include "base/map.h"
#include "stream/defs.h"

#include <linux/types.h>

#include "record/activity/shared.h"

struct pp_syscall {
	char *name;
	enum pp_syscall_file file;
	size_t arguments; /* how many it takes */
	bool returns;
	pp_id id; /* of the name; for the caller to set, and to clear */
};

/* All zero is empty. */
struct pp_syscall_table {
	PP_VEC(struct pp_syscall *) calls;
	struct pp_map indices; /* by number; plus 1 */
};

void pp_syscall_table_free(struct pp_syscall_table *table);

/* Never NULL: a number without a name is called syscall_N. It lasts as long as the table. */
struct pp_syscall *pp_syscall_table_get(struct pp_syscall_table *table, int32_t number);

enum pp_syscall_file pp_syscall_file_of(int32_t number);
bool pp_syscall_is_32_bit(int32_t number);
int32_t pp_syscall_execve(void);

enum {
	PP_ERRNO_NAME_SIZE = 16
};

bool pp_is_failure(int64_t result);

/* Whether a call's result says that a signal broke it off. */
bool pp_is_interruption(int64_t result);

/* The error that a call's result stands for, such as "ENOENT", or NULL. It may lie in `room`. */
const char *pp_errno_name(int64_t result, char room[PP_ERRNO_NAME_SIZE]);
