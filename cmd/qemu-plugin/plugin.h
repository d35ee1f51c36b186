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

/* Declares that all threads have finished their blocks. They must be stopped. */
void pp_qemu_post_all_progress(void);

/* Their data is a word of the ring: for a new block, and for progress within it. */
qemu_exec_cb pp_qemu_on_block, pp_qemu_on_progress;

/* translate.c. QEMU translates on one thread at a time. */

void pp_qemu_on_translate(qemu_plugin_id_t id, struct qemu_plugin_tb *tb);
void pp_qemu_on_flush(qemu_plugin_id_t id);

/* The word of a block that a fault has stopped. `context` is the signal's. */
uint32_t pp_qemu_word_at_fault(uint32_t word, const void *context);

/* ahead.c */

/*
 * For a block of generated code that the recorder has not seen: copies what follows it, up to
 * `limit` and PP_SOFT_AHEAD_MAX. Returns the size.
 */
size_t pp_qemu_read_ahead(uint64_t address, struct pp_bytes block, uint64_t limit, uint8_t *to);

/* origin.c */

/* Tells the recorder which mapping holds an address, unless that was the last one told. */
struct pp_soft_range pp_qemu_post_origin(uint64_t address);

/* Some mapping may have been replaced. */
void pp_qemu_forget_origins(void);

/* syscalls.c */

/* Reads within one page. False if it cannot be read. */
bool pp_qemu_read_guest(uint64_t address, void *to, size_t size);

/* In the kernel's form. Returns the old one. */
uint64_t pp_qemu_swap_signal_mask(uint64_t mask);

qemu_syscall_cb pp_qemu_on_syscall;
qemu_syscall_ret_cb pp_qemu_on_syscall_return;
