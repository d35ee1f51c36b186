/*
 * The state of one walk, and the maps.
 *
 * The walker's functions are global, so that the verifier goes through each only once. Such
 * functions take only numbers, so each is given the index of the slot.
 */
#pragma once

#include "record/ebpf/bpf/targets.h"

#include <bpf/bpf_core_read.h>

#include "record/stacks/shared.h"

enum {
	AREAS = 4,
	RECENT_ROWS = 512,
	SCRATCH_WORDS = 32,
	WINDOW_WORDS = 128,
	NAMED_CODES = 128,
};

/* A frame's registers, and how it was reached. */
struct cursor {
	__u64 pc, sp, fp, second;
	__u32 returned_to, guessed;
};

/* An executable mapping. */
struct area {
	__u64 start, size;
	__u64 base; /* where the file's offset 0 would be */
	__u64 key;
	struct pp_walk_file file;
};

/* The interpreter of a process. */
struct residence {
	__u64 process; /* see process_key() */
	__u64 base, sought_at;
	__u32 interpreter, reserved;
};

struct slot {
	__u64 busy;
	__u64 mm;
	__u64 found; /* the result of a search, which may not fit a function's */
	struct cursor at, callee;
	struct area areas[AREAS];
	__u32 next_area, rows_low, rows_high, reserved;
	struct residence residence;
	struct pp_unwind_row row;
	struct {
		__u64 self, interpreter, thread; /* while the thread's state is sought */
		__u64 cframe, frame, passed, unanchored;
		__u64 token, file, file_digest; /* of the latest code object */
	} python;
	__u64 registers[PP_PT_REGS_WORDS];
	__u64 scratch[SCRATCH_WORDS];
	__u64 window_at, window[WINDOW_WORDS]; /* see nearby_word() */
	__u64 serial;                          /* of the walk */
	struct named_code {
		__u64 code, serial, token;
	} named[NAMED_CODES];
	struct recent_row {
		__u64 file;
		__u32 offset;
		struct pp_unwind_row row;
	} recent[RECENT_ROWS];
	struct pp_walk walk; /* sent as it lies, with the frames */
	struct pp_walk_frame frames[PP_WALK_FRAMES];
};

CONTROL_MAP(struct pp_walk_control);

/* The loader sets the sizes that are 1 here. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1);
} walks SEC(".maps"), requests SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct pp_row_chunk);
} chunks SEC(".maps");

MAP(slots, ARRAY, 1, __u32, struct slot);
MAP(files, HASH, 8192, __u64, struct pp_walk_file);
MAP(learnt, LRU_HASH, 16384, struct pp_learnt_key, struct pp_unwind_row);

/* A callback of bpf_loop() must return 0 or 1. clang may know that a function does, and drop the
 * test; the verifier does not. */
static __always_inline long stop_if(int done)
{
	barrier_var(done);
	return done != 0;
}

/* These give 0 for what cannot be read. */
static __always_inline __u64 user_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

static __always_inline __u64 kernel_word(const void *address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), address);
	return word;
}

/* The compiler would drop a mask that it knows to change nothing, and the verifier needs it. */
static __always_inline __u64 within(__u64 index, __u64 power_of_two)
{
	barrier_var(index);
	return index & (power_of_two - 1);
}

/* The top bits of this product keep neighbours apart. */
static __always_inline __u64 place_by_hash(__u64 key, __u64 power_of_two)
{
	return within(key * 0x9e3779b97f4a7c15 >> (64 - __builtin_ctzll(power_of_two)),
		      power_of_two);
}

static __always_inline int add_frame(struct slot *slot, __u64 code, __u64 place)
{
	const __u32 count = slot->walk.native + slot->walk.interpreted;

	if (count >= PP_WALK_FRAMES)
		return 0;
	slot->frames[within(count, PP_WALK_FRAMES)] = (struct pp_walk_frame){ code, place };
	return 1;
}

/* A read costs more than all else in a step, so one serves several frames. */
static __always_inline __u64 nearby_word(struct slot *slot, __u64 address)
{
	const __u64 start = address & -sizeof(slot->window);

	if (start != slot->window_at)
		bpf_probe_read_user(slot->window, sizeof(slot->window), (void *)start);
	slot->window_at = start;
	return address % 8 ? 0 : slot->window[within(address / 8, WINDOW_WORDS)];
}

/* In an NMI, the ring refuses whoever finds it locked. */
#define PERSIST(sends) ((sends) || (sends) || (sends))
