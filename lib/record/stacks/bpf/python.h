/*
 * The walk of CPython's frames; ../python.c knows where each version has things.
 *
 * A code object may be freed, or its process gone, before the recorder could read it. So its names
 * are sent from here, once, under a token that is a digest of their addresses and contents.
 */
#pragma once

#include "record/stacks/bpf/slot.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct thread_struct {
#ifdef PP_TARGET_aarch64
	struct {
		unsigned long tp_value;
	} uw;
#define THREAD_POINTER uw.tp_value
#else
	unsigned long fsbase;
#define THREAD_POINTER fsbase
#endif
};
struct task_struct___python {
	struct thread_struct thread;
};
#pragma clang attribute pop

enum {
	DIGESTED_WORDS = 8,
	SHORT_LINES = 2048,
	PTHREAD_SIZE_MAX = 4096, /* a pthread_t is at the thread pointer, or just below */
	KNOWN_THREADS = 4096,
	SENT_TOKENS = 65536,
};

MAP(interpreters, ARRAY, PP_INTERPRETERS, __u32, struct pp_python);
MAP(thread_states, ARRAY, KNOWN_THREADS, __u32, __u64); /* by the low bits of a tid */
MAP(sent, ARRAY, SENT_TOKENS, __u32, __u64);            /* by the low bits of a token */

static __always_inline const struct pp_python *python_of(const struct slot *slot)
{
	return slot ? entry_of(&interpreters, slot->residence.interpreter - 1) : 0;
}

static __always_inline __u64 word_at(const struct slot *slot, __u32 offset)
{
	return slot->scratch[within(offset / 8, SCRATCH_WORDS)];
}

static __always_inline __u64 part_at(const struct slot *slot, __u32 offset)
{
	return word_at(slot, offset) >> 8 * (offset % 8);
}

/* The characters of a string, or the bytes of a bytes object. */
struct contents {
	__u64 address, size, width;
};

static __always_inline struct contents contents_of(const struct pp_python *python, __u64 object,
						   int is_string)
{
	__u64 head[PP_PY_STRING_STATE / 8 + 1];

	bpf_probe_read_user(head, is_string ? sizeof(head) : PP_PY_BYTES_DATA, (void *)object);
	if (!is_string)
		return (struct contents){ object + PP_PY_BYTES_DATA, head[PP_PY_LENGTH / 8], 1 };

	const __u64 state = head[PP_PY_STRING_STATE / 8];
	const __u64 width = state & PP_PY_IS_COMPACT ? state >> PP_PY_WIDTH_SHIFT & 7 : 0;

	return (struct contents){ object + (state & PP_PY_IS_ASCII ? python->ascii_size
								   : python->compact_size),
				  head[PP_PY_LENGTH / 8] * width, width };
}

/* Mixes an object's address, size and last bytes into `found`. */
__noinline int digest_object(__u32 index, __u64 object, __u32 is_string)
{
	struct slot *slot = entry_of(&slots, index);
	const struct pp_python *python = python_of(slot);
	__u64 words[DIGESTED_WORDS] = {};

	if (!python)
		return 0;

	const struct contents text =
		is_string ? contents_of(python, object, 1) : contents_of(python, object, 0);
	const __u64 size =
		within(text.size < sizeof(words) ? text.size : sizeof(words) - 1, sizeof(words));
	__u64 digest = pp_digest_word(pp_digest_word(slot->found, object), text.size);

	bpf_probe_read_user(words, size, (void *)(text.address + text.size - size));
	for (int i = 0; i < DIGESTED_WORDS; i++)
		digest = pp_digest_word(digest, words[i]);
	slot->found = digest;
	return 0;
}

static __always_inline struct pp_walk_text copy_text(__u8 *room, __u64 limit, struct contents text)
{
	const __u64 size = within(text.size < limit ? text.size : limit - 4, limit);
	const int failed = bpf_probe_read_user(room, size, (void *)text.address);

	return (struct pp_walk_text){ failed ? 0 : size, text.width, size < text.size };
}

/* A reservation must have a constant size. */
static __always_inline int send_code_within(const struct slot *slot, const struct pp_python *python,
					    struct contents lines, __u64 limit)
{
	struct pp_walk_code *code = bpf_ringbuf_reserve(&walks, sizeof(*code) + limit, 0);
	const __u64 size = within(lines.size < limit ? lines.size : limit - 1, limit);

	if (!code)
		return 0;
	code->message = PP_MESSAGE_CODE;
	code->token = slot->found;
	code->first_line = part_at(slot, python->code_first_line);
	code->lines_size = bpf_probe_read_user(code + 1, size, (void *)lines.address) ? 0 : size;
	code->name_text = copy_text(code->name, sizeof(code->name),
				    contents_of(python, word_at(slot, python->code_name), 1));
	code->file_text = copy_text(code->file, sizeof(code->file),
				    contents_of(python, word_at(slot, python->code_file), 1));
	bpf_ringbuf_submit(code, BPF_RB_NO_WAKEUP);
	return 1;
}

/* Of the code object whose head is in `scratch`, and whose token is `found`. */
__noinline int send_code(__u32 index)
{
	const struct slot *slot = entry_of(&slots, index);
	const struct pp_python *python = python_of(slot);

	if (!python)
		return 0;

	const struct contents lines = contents_of(python, word_at(slot, python->code_lines), 0);

	return lines.size < SHORT_LINES ? send_code_within(slot, python, lines, SHORT_LINES)
					: send_code_within(slot, python, lines, PP_PY_LINES_MAX);
}

/* Sets `token`. Returns whether there is a code object at the address. */
__noinline int name_code(__u32 index, __u64 code)
{
	const struct pp_walk_control *state = entry_of(&control, 0);
	struct slot *slot = entry_of(&slots, index);
	const struct pp_python *python = python_of(slot);

	if (!python || !state)
		return 0;

	/* Within one walk, an address means one object. */
	struct named_code *named = &slot->named[place_by_hash(code, NAMED_CODES)];

	slot->python.token = named->token;
	if (named->code == code && named->serial == slot->serial)
		return 1;
	bpf_probe_read_user(slot->scratch, PP_PY_CODE_HEAD, (void *)code);
	if (word_at(slot, PP_PY_TYPE) != slot->residence.base + python->code_type)
		return 0;
	if (slot->python.file != word_at(slot, python->code_file)) {
		slot->python.file = word_at(slot, python->code_file);
		slot->found = state->epoch;
		digest_object(index, slot->python.file, 1);
		slot->python.file_digest = slot->found;
	}
	slot->found = pp_digest_word(pp_digest_word(slot->python.file_digest, code),
				     (__u32)part_at(slot, python->code_first_line));
	digest_object(index, word_at(slot, python->code_name), 1);
	digest_object(index, word_at(slot, python->code_lines), 0);
	slot->python.token = slot->found |= 1ull << 63;
	*named = (struct named_code){ code, slot->serial, slot->found };

	__u64 *latest = entry_of(&sent, slot->found % SENT_TOKENS);

	if (latest && *latest != slot->found && PERSIST(send_code(index)))
		*latest = slot->found;
	return 1;
}

static __always_inline int add_interpreted(struct slot *slot, __u64 code, __u64 place)
{
	const int added = add_frame(slot, code, place);

	slot->walk.interpreted += added;
	slot->python.unanchored = code;
	return added;
}

/* Adds the present frame, and moves on. Returns whether the walk has ended. */
__noinline int walk_python_frame(__u32 index)
{
	struct slot *slot = entry_of(&slots, index);
	const struct pp_python *python = python_of(slot);

	if (!python)
		return 1;

	const __u64 frame = slot->python.frame, cframe = slot->python.cframe;

	/* A whole chain ends with an anchor. */
	if (!frame && !slot->python.unanchored)
		slot->walk.flags &= ~PP_WALK_INTERPRETER_CUT;
	if (!frame)
		return 1;

	const __u64 code =
		nearby_word(slot, frame + python->frame_code) & ~(__u64)PP_PY_REFERENCE_TAGS;
	const __u64 offset = nearby_word(slot, frame + python->frame_instruction) - code -
			     python->code_instructions;
	const __u8 entry = nearby_word(slot, (frame + python->frame_entry) & -8) >>
			   8 * (python->frame_entry % 8);

	slot->python.frame = nearby_word(slot, frame + python->frame_previous);
	/* While a frame is being linked in, what it held before may lead in a circle. */
	if (frame == slot->python.passed)
		return 1;
	if (!(slot->walk.interpreted & (slot->walk.interpreted - 1)))
		slot->python.passed = frame;
	if (python->entry_is_shim && entry >= PP_PY_OWNED_BY_EVALUATOR)
		return !add_interpreted(slot, 0, frame);
	if (!name_code(index, code) || !add_interpreted(slot, slot->python.token, offset))
		return 1;
	if (python->entry_is_shim || !entry)
		return 0;
	slot->python.cframe = user_word(cframe + python->cframe_previous);
	slot->python.frame = user_word(slot->python.cframe + python->cframe_frame);
	return !add_interpreted(slot, 0, cframe);
}

/* If a thread's state is the current thread's, and has a frame: begins there, and returns 1. */
__noinline int adopt_thread(__u32 index, __u64 thread)
{
	struct slot *slot = entry_of(&slots, index);
	const struct pp_python *python = python_of(slot);

	if (!python ||
	    slot->python.self - user_word(thread + python->thread_id) >= PTHREAD_SIZE_MAX)
		return 0;
	slot->python.frame = slot->python.cframe = user_word(thread + python->thread_frame);
	if (python->cframe_previous)
		slot->python.frame = user_word(slot->python.cframe + python->cframe_frame);
	return slot->python.frame != 0;
}

/* Goes through every thread of every interpreter. Returns whether the search has ended. */
__noinline int try_next_thread(__u32 index)
{
	struct slot *slot = entry_of(&slots, index);
	const struct pp_python *python = python_of(slot);

	if (!python)
		return 1;

	const __u64 interpreter = slot->python.interpreter;

	if (slot->python.thread) {
		slot->python.thread = user_word(slot->python.thread + PP_PY_THREAD_NEXT);
	} else if (interpreter) {
		slot->python.thread = user_word(interpreter + python->first_thread);
		slot->python.interpreter = user_word(interpreter + python->next_interpreter);
	} else {
		return 1;
	}
	return slot->python.thread && adopt_thread(index, slot->python.thread);
}

static long on_thread(__u32 round, __u32 *index)
{
	return stop_if(try_next_thread(*index));
}

static long on_python_frame(__u32 round, __u32 *index)
{
	return stop_if(walk_python_frame(*index));
}

/* A state that has been freed is no longer in its list. */
static __always_inline int is_listed(const struct pp_python *python, __u64 thread)
{
	const __u64 previous = user_word(thread + PP_PY_THREAD_PREVIOUS);

	return thread == user_word(previous ? previous + PP_PY_THREAD_NEXT
					    : user_word(thread + PP_PY_THREAD_INTERPRETER) +
						      python->first_thread);
}

__noinline int walk_python(__u32 index)
{
	const struct task_struct___python *task = (void *)bpf_get_current_task();
	__u64 *known = entry_of(&thread_states, (__u32)bpf_get_current_pid_tgid() % KNOWN_THREADS);
	struct slot *slot = entry_of(&slots, index);
	const struct pp_python *python = python_of(slot);

	if (!python || !known)
		return 0;

	const __u64 thread = *known;

	__builtin_memset(&slot->python, 0, sizeof(slot->python));
	slot->serial++;
	slot->python.self = kernel_word(&task->thread.THREAD_POINTER);
	if (!thread || !is_listed(python, thread) || !adopt_thread(index, thread)) {
		slot->python.interpreter = user_word(slot->residence.base + python->runtime +
						     python->first_interpreter);
		bpf_loop(PP_PY_THREADS_MAX, on_thread, &index, 0);
		*known = slot->python.thread;
	}
	slot->walk.flags |= PP_WALK_INTERPRETER_CUT;
	bpf_loop(PP_WALK_FRAMES, on_python_frame, &index, 0);
	return 0;
}
