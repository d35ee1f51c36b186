/* What the BPF walker and the recorder share. Define __u32 and its like first. */
#pragma once

#include "code/unwind/row.h"
#include "record/ebpf/shared.h"
#include "record/stacks/python_layout.h"

enum {
	PP_WALK_FRAMES = 2048, /* native and interpreted together */
	PP_WALK_NATIVE_FRAMES = 1024,
	PP_WALK_SLOTS = 3, /* walks that one CPU can have under way */
	PP_WALK_PAGE = 4096,
	PP_WALK_COPY_PAGES = 64,

	PP_CHUNK_ROWS = 256, /* a hash map allocates no more than a page for an entry */
	PP_INTERPRETERS = 64,
	PP_CODE_NAME_MAX = 512,
	PP_CODE_FILE_MAX = 1024,
};

/* What a walk was made for. */
enum pp_walk_occasion {
	PP_WALK_SAMPLE,
	PP_WALK_HIT, /* of a tracepoint or a probe */
	PP_WALK_SWITCH,
	PP_WALK_WAKE,
	PP_WALK_CALL,
	PP_WALK_ASLEEP, /* made by the recorder */
};

/* From NO_TABLE on, the walk comes with registers and a copy of the rest of the stack. */
enum pp_walk_ending {
	PP_WALK_WHOLE,
	PP_WALK_TOO_DEEP,
	PP_WALK_NO_TABLE, /* not yet */
	PP_WALK_NO_ROW,   /* the recorder may add one to the map `learnt` */
	PP_WALK_NO_AREA,  /* the first frame's mapping was not found */
	PP_WALK_STUCK,
};

enum pp_walk_flag {
	PP_WALK_RETURNED_TO = 1, /* these two tell how the first frame in the copy was reached */
	PP_WALK_GUESSED = 2,
	PP_WALK_INTERPRETER_CUT = 4, /* there are more interpreted frames than it holds */
};

/* The first word of each message in the ring `walks`. */
enum pp_walk_message {
	PP_MESSAGE_WALK,
	PP_MESSAGE_REGISTERS,
	PP_MESSAGE_PAGE,
	PP_MESSAGE_CODE,
};

/*
 * A native frame is an address and its stack pointer. An interpreted one is the token of a code
 * object and an offset in its instructions. Interpreted frames that one native frame runs are
 * followed by an anchor: a 0, and an address in that native frame.
 */
struct pp_walk_frame {
	__u64 code, place;
};

/* In a native frame's `place`: it was interrupted, so its address is no return address. */
#define PP_FRAME_EXACT 1u

/* The native frames follow, and then the interpreted ones; both with the innermost first. */
struct pp_walk {
	__u32 message, slot;
	__u64 time;
	__u64 file, base; /* with NO_ROW: the file's key, and where its offset 0 would be */
	__s32 tid;
	__u16 native, interpreted, guesses;
	__u8 occasion, ending, flags;
	__u8 reserved[3];
};

/* These two precede their walk, which has the same slot. A page that cannot be read is left out. */
struct pp_walk_registers {
	__u32 message, slot;
	__u64 words[PP_PT_REGS_WORDS]; /* struct pt_regs */
};

struct pp_walk_page {
	__u32 message, slot;
	__u64 address;
	__u8 bytes[PP_WALK_PAGE];
};

/* A code object, sent before the first walk that has its token. Its table of lines follows. */
struct pp_walk_code {
	__u32 message, first_line;
	__u64 token;
	struct pp_walk_text {
		__u16 size; /* in bytes; 0 if it could not be read */
		__u8 width; /* of a character */
		__u8 is_cut;
	} name_text, file_text;
	__u32 lines_size, reserved;
	__u8 name[PP_CODE_NAME_MAX], file[PP_CODE_FILE_MAX];
};

/* A file as it is now: one that is overwritten gets a new key. */
static inline __u64 pp_file_key(__u64 inode, __u64 size, __u64 mtime)
{
	__u64 key = inode * 0x9e3779b97f4a7c15;

	key = (key ^ key >> 32 ^ size) * 0x9e3779b97f4a7c15;
	key = (key ^ key >> 32 ^ mtime) * 0x9e3779b97f4a7c15;
	return key | 1;
}

#define PP_VDSO_KEY 2

/* In the ring `requests`: a file that the map `files` lacked. */
struct pp_file_request {
	__u64 key, size, mtime;
	__u64 address; /* in a mapping of it */
	__s32 tid, reserved;
};

enum pp_file_state {
	PP_FILE_REQUESTED,
	PP_FILE_LOADED,    /* perhaps with no rows */
	PP_FILE_GENERATED, /* it holds a JIT's output */
};

/* A value of the map `files`. */
struct pp_walk_file {
	__u32 state;
	__u32 first_chunk, chunks; /* keys of the map `chunks` */
	__u32 interpreter;         /* 1 + an index in the map `interpreters`, or 0 */
};

/* The last of a table's is filled up with rows that start at the highest offset. */
struct pp_row_chunk {
	struct pp_unwind_row rows[PP_CHUNK_ROWS];
};

/* A key of the map `learnt`, whose values are rows. */
struct pp_learnt_key {
	__u64 file;
	__u32 offset, returned_to; /* the offset of a return address is that of its call's end */
};

/* The one entry of the map `control`. */
struct pp_walk_control {
	__u32 all_processes;
	__u32 all_waits;     /* else only the waits of interpreters are walked */
	__u32 pid_namespace; /* the recorder's, unless it is the first */
	__u32 recorder;
	__u32 page_shift, ring_size;
	__u64 epoch;         /* part of each token, so that old ones can be forgotten */
	__u64 lost_at;       /* when a walk last could not be sent */
	__u64 files_refused; /* by a full map */
};
