/*
 * The QEMU plugin behind soft_pt. It says which blocks run and leaves the rest to the recorder; see
 * record/softpt/channel.h. QEMU gives its callbacks no context, so the state is static.
 */
#pragma once

#include "api.h"
#include "record/softpt/channel.h"

enum {
	PP_QEMU_PAGE = 4096
};

struct pp_qemu_process {
	struct pp_soft_channel *channel;
	uint32_t number;
	uintptr_t guest_base; /* what to add to a guest's address */
	char *program;        /* its absolute path */
};

extern struct pp_qemu_process pp_qemu;

/* ring.c: the calling thread's end of the channel. */

/* Call it once, before any other. */
void pp_qemu_start(void);

/* Also declares that the thread has finished its block. */
void pp_qemu_post(struct pp_soft_message message, struct pp_bytes payload);
void pp_qemu_post_text(enum pp_soft_message_type type, const char *text);
void pp_qemu_post_name(void);

/* Waits for the recorder to say where the chosen functions of a file begin. */
struct pp_soft_entries pp_qemu_ask_entries(struct pp_soft_range range, const char *path);

/* Declares that all threads have finished their blocks. They must be stopped. */
void pp_qemu_post_all_progress(void);

/* Their data is a word of the ring: for a new block, and for progress within it. */
qemu_exec_cb pp_qemu_on_block, pp_qemu_on_progress;

/* For a block that is just a REP instruction, which QEMU may begin again for each iteration. */
qemu_exec_cb pp_qemu_on_lone_repeat;

/* The data of a call for an access: the instruction's offset in its block, and these flags. */
enum {
	PP_QEMU_OFFSET = PP_QEMU_PAGE - 1,
	PP_QEMU_BY_STORE = 1 << 12, /* the access that tells is its store, and not a load */
	PP_QEMU_HAS_SLOT = 1 << 13, /* it is a call or a return */
	PP_QEMU_TWO_LOADS = 1 << 14,
};

qemu_mem_cb pp_qemu_on_access, pp_qemu_on_iteration;

/* The thread comes into the scope; it leaves, for the block with this word. */
void pp_qemu_resume(void);
void pp_qemu_leave(uint32_t word);

/* translate.c. QEMU translates on one thread at a time. */

void pp_qemu_on_translate(qemu_plugin_id_t id, struct qemu_plugin_tb *tb);
void pp_qemu_on_flush(qemu_plugin_id_t id);

/* How many blocks QEMU has translated since it last dropped them. */
uint32_t pp_qemu_block_count(void);

/* The word of a block that a fault has stopped. `context` is the signal's. */
uint32_t pp_qemu_word_at_fault(uint32_t word, const void *context);

/* ahead.c */

/*
 * For a block of generated code that the recorder has not seen: copies what follows it, up to
 * `limit` and PP_SOFT_AHEAD_MAX. Returns the size.
 */
size_t pp_qemu_read_ahead(uint64_t address, struct pp_bytes block, uint64_t limit, uint8_t *to);

/* origin.c */

struct pp_qemu_origin {
	struct pp_soft_range range;
	char *path;
	struct pp_soft_entries entries;
	struct pp_bytes vdso; /* if it is that */
};

/* The mapping that holds an address. It lasts until the next call. */
const struct pp_qemu_origin *pp_qemu_find_origin(uint64_t address);

/* Tells the recorder of it, unless it was the last one told. */
void pp_qemu_post_origin(const struct pp_qemu_origin *origin);

/* Some mapping may have been replaced. */
void pp_qemu_forget_origins(void);

/* scope.c */

void pp_qemu_scope_start(void);
void pp_qemu_scope_in_child(void);
void pp_qemu_scope_on_flush(void);

/* Of enum pp_soft_mark. */
unsigned int pp_qemu_marks_at(const struct pp_qemu_origin *origin, uint64_t address);

/* Whether a new block is to run unseen. */
bool pp_qemu_leaves_bare(unsigned int marks, bool may_loop);

/* In place of pp_qemu_on_block(). Its data has the block's marks above the word. */
qemu_exec_cb pp_qemu_on_scoped_block;

enum {
	PP_QEMU_MARKS_SHIFT = 32,
	PP_QEMU_LONE_REPEAT = 1 << 8, /* one more mark */
};

/* syscalls.c */

/* Reads within one page. False if it cannot be read. */
bool pp_qemu_read_guest(uint64_t address, void *to, size_t size);

/* In the kernel's form. Returns the old one. */
uint64_t pp_qemu_swap_signal_mask(uint64_t mask);

qemu_syscall_cb pp_qemu_on_syscall;
qemu_syscall_ret_cb pp_qemu_on_syscall_return;
