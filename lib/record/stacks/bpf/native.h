/* The walk of native frames. Wherever it is unsure it stops, and the recorder goes on. */
#pragma once

#include "record/stacks/bpf/areas.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct return_instance {
	unsigned long stack, orig_ret_vaddr;
	struct return_instance *next;
};
struct uprobe_task {
	struct return_instance *return_instances;
};
struct task_struct___probed {
	struct uprobe_task *utask;
};
#pragma clang attribute pop

/* SAVED_* are places in a signal's frame, in words from the stack pointer. */
#ifdef PP_TARGET_aarch64
enum {
	CALLS_PUSH = 0,
	SECOND = LINK,
	SAVED_FP = 39 + FP,
	SAVED_SECOND = 39 + LINK,
	SAVED_SP = 39 + SP,
	SAVED_IP = 39 + IP,
};
#define ADDRESS_MASK (~0ull >> 16) /* removes a pointer's signature */
#else
enum {
	CALLS_PUSH = 1,
	SECOND = 5,
	SAVED_FP = 15,
	SAVED_SECOND = 16,
	SAVED_SP = 20,
	SAVED_IP = 21,
};
#define ADDRESS_MASK (~0ull)
#endif

enum {
	CHUNK_SEARCH_STEPS = 20,
	ROW_SEARCH_STEPS = 8, /* log2 of PP_CHUNK_ROWS */
	RETURN_PROBES_MAX = 64,
};

/* Halves the range of chunks from `rows_low` to `rows_high`. Returns whether there was more than
 * one. */
__noinline int halve_chunks(__u32 index, __u32 offset)
{
	struct slot *slot = entry_of(&slots, index);

	if (!slot || slot->rows_high - slot->rows_low <= 1)
		return 0;

	const __u32 middle = (slot->rows_low + slot->rows_high) / 2;
	const struct pp_row_chunk *chunk = entry_of(&chunks, middle);

	if (chunk && chunk->rows[0].start <= offset)
		slot->rows_low = middle;
	else
		slot->rows_high = middle;
	return 1;
}

/* Sets `row` from the table whose chunks are that range. */
__noinline int search_table(__u32 index, __u32 offset)
{
	struct slot *slot = entry_of(&slots, index);

	for (int i = 0; i < CHUNK_SEARCH_STEPS && halve_chunks(index, offset); i++)
		continue;

	const struct pp_row_chunk *chunk = slot ? entry_of(&chunks, slot->rows_low) : 0;
	__u64 low = 0;

	if (!chunk || chunk->rows[0].start > offset)
		return 0;

	for (int i = ROW_SEARCH_STEPS - 1; i >= 0; i--) {
		const __u64 start = chunk->rows[within(low + (1 << i), PP_CHUNK_ROWS)].start;

		low += (1 - is_negative(offset - start)) << i;
	}
	slot->row = chunk->rows[within(low, PP_CHUNK_ROWS)];
	return 0;
}

/* Sets `row` for the present frame, which lies in an area. */
__noinline int find_row(__u32 index, __u32 place)
{
	struct slot *slot = entry_of(&slots, index);

	if (!slot)
		return 0;

	const struct area *area = &slot->areas[within(place, AREAS)];
	const __u64 offset = slot->at.pc - slot->at.returned_to - area->base;
	struct recent_row *recent = &slot->recent[place_by_hash(area->key + offset, RECENT_ROWS)];

	slot->row = (struct pp_unwind_row){ .cfa = PP_ROW_GUESS };
	if (area->file.state == PP_FILE_GENERATED)
		return 0;
	slot->row.cfa = offset >> 32 ? PP_ROW_INTRICATE : PP_ROW_GAP;
	if (offset >> 32)
		return 0;
	if (recent->file == area->key && recent->offset == offset) {
		slot->row = recent->row;
	} else if (area->file.chunks) {
		slot->rows_low = area->file.first_chunk;
		slot->rows_high = area->file.first_chunk + area->file.chunks;
		search_table(index, offset);
		*recent = (struct recent_row){ area->key, offset, slot->row };
	}
	if (pp_unwind_row_kind(&slot->row) != PP_ROW_GAP)
		return 0;

	const struct pp_learnt_key key = { area->key, offset, slot->at.returned_to };
	const struct pp_unwind_row *row = bpf_map_lookup_elem(&learnt, &key);

	if (row)
		slot->row = *row;
	return 0;
}

static __always_inline int leave_signal(struct cursor *at)
{
	const __u64 sp = at->sp;

	*at = (struct cursor){ user_word(sp + 8 * SAVED_IP), user_word(sp + 8 * SAVED_SP),
			       user_word(sp + 8 * SAVED_FP), user_word(sp + 8 * SAVED_SECOND) };
	return at->pc && at->sp;
}

static __always_inline int follow_frame_pointer(struct slot *slot, struct cursor *at)
{
	const __u64 record = at->fp;

	if (record < at->sp)
		return 0;
	at->fp = nearby_word(slot, record);
	at->pc = nearby_word(slot, record + 8) & ADDRESS_MASK;
	at->sp = record + 16;
	at->returned_to = at->guessed = 1;
	return at->pc != 0;
}

static __always_inline __u64 cfa_of(const struct cursor *at, const struct pp_unwind_row *row)
{
	const enum pp_unwind_kind kind = pp_unwind_row_kind(row);
	const __u64 distance = pp_unwind_row_distance(row);

	if (kind == PP_ROW_PLT)
		return at->sp + (at->pc % 16 >= distance ? 16 : 8);
	if (kind != PP_ROW_FROM_SP)
		return distance + (kind == PP_ROW_FROM_FP ? at->fp : at->second);
	/* Where calls do not push, a frame record may be anywhere in its frame, and leaves sp
	 * unknown. */
	if (!CALLS_PUSH && at->guessed)
		return row->fp ? at->fp - 8 * row->fp : 0;
	return at->sp + distance;
}

/* Moves `at` to the caller, by `row`. Returns whether it could. */
__noinline int step(__u32 index)
{
	struct slot *slot = entry_of(&slots, index);

	if (!slot)
		return 0;

	const struct pp_unwind_row *row = &slot->row;
	struct cursor *at = &slot->at;

	if (pp_unwind_row_kind(row) == PP_ROW_SIGNAL)
		return leave_signal(at);
	if (pp_unwind_row_kind(row) == PP_ROW_GUESS)
		return follow_frame_pointer(slot, at);

	const __u64 cfa = cfa_of(at, row);

	if (cfa < at->sp + CALLS_PUSH || (!CALLS_PUSH && !row->second && at->returned_to))
		return 0;
	if (row->fp)
		at->fp = nearby_word(slot, cfa + 8 * row->fp);
	if (row->second)
		at->second = nearby_word(slot, cfa + 8 * row->second);
	at->pc = (CALLS_PUSH ? nearby_word(slot, cfa - 8) : at->second) & ADDRESS_MASK;
	at->sp = cfa;
	at->returned_to = 1;
	at->guessed = 0;
	return at->pc != 0;
}

/* A return probe makes its function return to the start of a page of the kernel's. */
__noinline int undo_return_probe(__u32 index)
{
	const struct task_struct___probed *task = (void *)bpf_get_current_task();
	struct slot *slot = entry_of(&slots, index);

	if (!slot || !bpf_core_field_exists(task->utask))
		return 0;

	const struct mm_struct___walk *mm = (void *)slot->mm;

	if (slot->at.pc != BPF_CORE_READ(mm, uprobes_state.xol_area, vaddr))
		return 0;

	const struct return_instance *probe = BPF_CORE_READ(task, utask, return_instances);

	for (int i = 0; i < RETURN_PROBES_MAX && probe; i++) {
		if (kernel_word(&probe->stack) + 8 * CALLS_PUSH == slot->at.sp) {
			slot->at.pc = kernel_word(&probe->orig_ret_vaddr) & ADDRESS_MASK;
			break;
		}
		probe = (void *)kernel_word(&probe->next);
	}
	return 0;
}

static __always_inline int end(struct slot *slot, enum pp_walk_ending ending)
{
	slot->walk.ending = ending;
	return 1;
}

/* The last step led nowhere. The recorder has more ways to try. */
static __always_inline int take_back(struct slot *slot)
{
	if (!slot->walk.native)
		return end(slot, PP_WALK_NO_AREA);
	slot->walk.native--;
	slot->at = slot->callee;
	return end(slot, PP_WALK_STUCK);
}

/* Adds the present frame, and moves on. Returns whether the walk has ended. */
__noinline int walk_native_frame(__u32 index)
{
	struct slot *slot = entry_of(&slots, index);

	if (!slot)
		return 1;

	struct cursor *at = &slot->at;
	const int place = find_area(index, at->pc - at->returned_to);

	if (!place)
		return take_back(slot);

	const struct area *area = &slot->areas[within(place - 1, AREAS)];

	if (area->file.state == PP_FILE_REQUESTED)
		return end(slot, PP_WALK_NO_TABLE);
	find_row(index, place - 1);

	const enum pp_unwind_kind kind = pp_unwind_row_kind(&slot->row);
	const __u64 is_exact = !at->returned_to || kind == PP_ROW_SIGNAL || kind == PP_ROW_PLANTED;

	slot->walk.file = area->key;
	slot->walk.base = area->base;
	slot->walk.guesses += at->guessed;
	if (kind == PP_ROW_GAP || kind == PP_ROW_INTRICATE)
		return end(slot, kind == PP_ROW_GAP ? PP_WALK_NO_ROW : PP_WALK_STUCK);
	add_frame(slot, at->pc, (at->sp & ~(__u64)PP_FRAME_EXACT) | is_exact);
	slot->walk.native++;
	if (kind == PP_ROW_OUTERMOST || kind == PP_ROW_PLANTED ||
	    (kind == PP_ROW_GUESS && at->guessed && !at->fp))
		return end(slot, PP_WALK_WHOLE);
	slot->callee = *at;
	if (!step(index))
		return take_back(slot);
	if (at->pc % PP_WALK_PAGE == 0)
		undo_return_probe(index);
	return 0;
}

static long on_native_frame(__u32 round, __u32 *index)
{
	return stop_if(walk_native_frame(*index));
}

static __always_inline void walk_native(struct slot *slot, __u32 index)
{
	const __u64 *registers = slot->registers;

	slot->at =
		(struct cursor){ registers[IP], registers[SP], registers[FP], registers[SECOND] };
	slot->window_at = ~0ull;
	slot->walk.ending = IS_32_BIT(registers[MODE]) ? PP_WALK_STUCK : PP_WALK_TOO_DEEP;
	if (!IS_32_BIT(registers[MODE]))
		bpf_loop(PP_WALK_NATIVE_FRAMES, on_native_frame, &index, 0);
}
