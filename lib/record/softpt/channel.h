/*
 * The memory that the recorder shares with every emulator of a recording.
 *
 * Each guest thread has a ring, with one word for each block that it executes. Everything
 * else is a message in one queue, which gives all threads one order. The emulators keep nothing
 * back and hold no descriptor, so a crash, SIGKILL or close_range() loses nothing. Robust mutexes
 * tell each side that the other has died.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "record/softpt/words.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
	PP_SOFT_RINGS = 4096,
	PP_SOFT_NO_RING = PP_SOFT_RINGS,
	PP_SOFT_RING_WORDS = 1 << 17,
	PP_SOFT_QUEUE_BYTES = 1 << 20,
	PP_SOFT_CLAUSES = 16,
	PP_SOFT_ENTRIES = 1 << 20,
	PP_SOFT_AHEAD_MAX = 16 << 10,
	PP_SOFT_PAYLOAD_MAX = PP_SOFT_BLOCK_INSNS * 16 + PP_SOFT_AHEAD_MAX,
};

enum pp_soft_message_type {
	PP_SOFT_PROGRAM, /* a new emulator's first thread. Payload: its name */
	PP_SOFT_THREAD,  /* any other's, that of a forked child included. Payload: its name */
	PP_SOFT_NAME,    /* payload: the thread's new name */
	PP_SOFT_FORK,    /* the process is being copied to the one numbered `fork.child` */
	PP_SOFT_EXEC,    /* payload: the program; a PROGRAM with this pid should follow */
	PP_SOFT_EXEC_FAILED,
	PP_SOFT_UNTRACED, /* payload: what will run without the emulator, and why */
	PP_SOFT_ORIGIN,   /* where the next blocks lie. Payload: the file's path, if any */
	PP_SOFT_BLOCK,    /* payload: the size of each instruction, their bytes, any that follow */
	PP_SOFT_HANDLER,  /* a signal handler was installed */
	PP_SOFT_QUESTION, /* which entries has this origin's file? Payload: its path */
	PP_SOFT_PROGRESS, /* says only how far the ring has got */
	PP_SOFT_VDSO,     /* as ORIGIN, for QEMU's vDSO. Payload: all of it */
};

struct pp_soft_range {
	uint64_t start, end, pgoff, inode;
};

struct pp_soft_message {
	uint32_t type, payload_size;
	uint32_t process; /* a number that is new at each fork and exec */
	uint32_t ring;
	uint64_t position; /* the ring's words before this are final, and precede the message */
	union {
		struct {
			int32_t pid, tid;
		} thread;
		struct {
			uint32_t child;
		} fork;
		struct {
			uint64_t address;
			uint32_t number; /* 0 begins the numbering afresh */
			uint16_t count;
			uint8_t repeats; /* it ends in a REP or a division, which may begin again */
		} block;
		struct pp_soft_range origin;
		uint64_t handler;
	};
};

/* What a block's address means to the scope. */
enum pp_soft_mark {
	PP_SOFT_ENTRY = 1,
	PP_SOFT_FILTER = 2,
	PP_SOFT_START = 4,
	PP_SOFT_STOP = 8,
};

/*
 * The part of a run that is traced. A thread is in it when all that is given holds: the delay is
 * over, it is in a call that began at an entry, its block is in a filter's range, and it has
 * passed a start since it last came to a stop.
 */
struct pp_soft_scope {
	bool delayed, inside;
	unsigned int marks; /* of all the clauses */
	size_t clause_count;
	struct pp_soft_clause {
		uint64_t start, size; /* in the file */
		unsigned int mark;
		char path[PATH_MAX];
	} clauses[PP_SOFT_CLAUSES];
	atomic_bool waiting;     /* for the end of the delay */
	atomic_bool unsupported; /* an emulator cannot tell where calls end */
};

static inline bool pp_soft_scope_is_partial(const struct pp_soft_scope *scope)
{
	return scope->delayed || scope->inside || scope->marks;
}

/* Where in its file a chosen function begins. */
struct pp_soft_entry {
	uint64_t offset;
};

/* Those of one file, in order. */
struct pp_soft_entries {
	uint32_t first, count;
};

struct pp_soft_ring {
	_Alignas(64) _Atomic uint64_t head; /* the last word may still change */
	_Alignas(64) _Atomic uint64_t tail;
	_Atomic uint64_t answered; /* 1 once the last question has its answer */
	struct pp_soft_entries answer;
	_Atomic uint32_t owner; /* a process number, or 0 if the ring is free */
	pthread_mutex_t alive;  /* held by the thread */
};

/* How to start the emulator. */
struct pp_soft_emulator {
	char path[PATH_MAX];
	char plugin[2 * PATH_MAX + 64]; /* the argument of -plugin */
	char channel[64];               /* the path under which the channel can be opened */
	unsigned int major, minor;
};

struct pp_soft_channel {
	struct pp_soft_emulator emulator;
	struct pp_soft_scope scope;
	bool accesses; /* they are wanted */
	pthread_mutex_t recorder_alive, queue_lock;
	_Atomic uint32_t closed, last_process, untraced_threads;
	_Atomic uint32_t work, room; /* futexes: wake the recorder; wake the emulators */
	_Atomic uint64_t queue_head, queue_tail;
	uint8_t queue[PP_SOFT_QUEUE_BYTES];
	struct pp_soft_entry entries[PP_SOFT_ENTRIES];
	struct pp_soft_ring rings[PP_SOFT_RINGS];
	_Alignas(4096) uint32_t words[PP_SOFT_RINGS][PP_SOFT_RING_WORDS];
};

/* The recorder's side */

/* The channel can be opened for as long as `*fd` is open. */
struct pp_soft_channel *pp_soft_channel_create(int *fd, struct pp_error *error);

/* Emulators that are still running go on untraced. */
void pp_soft_channel_close(struct pp_soft_channel *channel, int fd);

/* Takes the message at the queue's tail. False if it is malformed. */
PP_CHECKED bool pp_soft_channel_take(struct pp_soft_channel *channel,
				     struct pp_soft_message *message, struct pp_buf *payload);

/* Whether the ring's thread has exited, been killed or left by exec. */
bool pp_soft_ring_has_died(struct pp_soft_ring *ring);

/* An emulator's side */

struct pp_soft_channel *pp_soft_channel_open(const char *path);

/* Whether anyone is still listening. */
bool pp_soft_channel_is_open(struct pp_soft_channel *channel);

/* Gives the calling thread a ring for life, or PP_SOFT_NO_RING. */
uint32_t pp_soft_channel_claim(struct pp_soft_channel *channel, uint32_t process);

/* Waits for room. Does nothing once the channel is closed. */
void pp_soft_channel_post(struct pp_soft_channel *channel, struct pp_soft_message message,
			  struct pp_bytes payload);

/* In between, no thread is in the middle of a post. */
void pp_soft_channel_lock(struct pp_soft_channel *channel);
void pp_soft_channel_unlock(struct pp_soft_channel *channel);

/* Waits until the recorder has moved a tail to `wanted`, or is gone. */
void pp_soft_channel_await(struct pp_soft_channel *channel, _Atomic uint64_t *tail,
			   uint64_t wanted);

/* Both sides */

void pp_soft_wake(_Atomic uint32_t *futex);

/* Returns at once if there has been a wake since `seen` was read. */
void pp_soft_sleep(_Atomic uint32_t *futex, uint32_t seen, unsigned int milliseconds);
