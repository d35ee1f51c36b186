#include "record/stacks/assembler.h"

#include "code/unwind/resume.h"
#include "code/unwind/step.h"
#include "code/unwind/table.h"
#include "stream/history/locator.h"

#include <sys/utsname.h>

enum {
	/* An anchor that is further below a frame is on another stack, such as a signal's. */
	EVALUATOR_FRAME_MAX = 1 << 20,
};

#define LOST "their walk in the kernel was lost; use a lower frequency, or --call-graph fp"
#define TOO_DEEP "the walk stops at a native depth of 1024"
#define UNREADABLE                                                                                 \
	"Python was in the middle of a call or return, or the walk reached a depth of 2048"

struct native_frame {
	pp_id location;
	uint64_t sp;
};

struct pp_stack_assembler {
	struct pp_defs *defs;
	struct pp_codes *codes;
	struct pp_bpf_walker *walker;
	struct pp_search_options search;
	struct pp_binaries *binaries;
	struct pp_unwinder *unwinder;
	struct pp_locator locator;
	struct utsname host;
	struct pp_resumed resumed;
	PP_VEC(struct native_frame) native;
	PP_VEC(pp_id) locations; /* of one stack, the innermost first */
};

struct pp_stack_assembler *pp_stack_assembler_create(struct pp_defs *defs, struct pp_codes *codes,
						     struct pp_bpf_walker *walker)
{
	struct pp_stack_assembler *assembler = pp_alloc(1, sizeof(*assembler));

	assembler->defs = defs;
	assembler->codes = codes;
	assembler->walker = walker;
	assembler->binaries = pp_binaries_create(&assembler->search);
	pp_binaries_set_origin(assembler->binaries, (struct pp_origin){ .this_kernel = true });
	assembler->unwinder = pp_unwinder_create(defs, assembler->binaries);
	uname(&assembler->host);
	return assembler;
}

void pp_stack_assembler_destroy(struct pp_stack_assembler *assembler)
{
	if (!assembler)
		return;
	pp_locator_deinit(&assembler->locator);
	pp_unwinder_destroy(assembler->unwinder);
	pp_binaries_destroy(assembler->binaries);
	PP_VEC_FREE(&assembler->resumed.frames);
	PP_VEC_FREE(&assembler->native);
	PP_VEC_FREE(&assembler->locations);
	free(assembler);
}

void pp_stack_assembler_feed(struct pp_stack_assembler *assembler, const struct pp_item *item)
{
	const struct pp_id_holder unwinder = pp_unwinder_holder(assembler->unwinder);
	struct pp_item copy = *item;

	if (item->type == PP_ITEM_RESET)
		unwinder.carry(unwinder.state, item->carry);
	else
		pp_unwinder_feed(assembler->unwinder, &copy, NULL);
	if (item->type == PP_ITEM_RESET || item->type == PP_ITEM_HEADER) {
		pp_codes_forget_ids(assembler->codes);
		pp_locator_deinit(&assembler->locator);
		pp_locator_init(&assembler->locator, pp_unwinder_history(assembler->unwinder),
				assembler->defs, PP_SAMPLED);
	}
	if (pp_binaries_are_many(assembler->binaries)) {
		pp_unwinder_release_binaries(assembler->unwinder);
		pp_binaries_close_idle(assembler->binaries);
	}
}

static void add_walked(struct pp_stack_assembler *assembler, const struct pp_pending_walk *walk,
		       const struct pp_stack_owner *owner)
{
	const struct pp_place place =
		pp_locator_place(&assembler->locator, owner->pid, owner->time);

	for (size_t i = 0; i < walk->head.native; i++) {
		const struct pp_walk_frame frame = walk->frames[i];
		const enum pp_role role =
			frame.place & PP_FRAME_EXACT ? PP_ROLE_CODE : PP_ROLE_RETURN;

		PP_VEC_PUSH(&assembler->native,
			    (struct native_frame){ pp_locate(&assembler->locator, &place,
							     frame.code, PP_CPUMODE_USER, role),
						   frame.place & ~(uint64_t)PP_FRAME_EXACT });
	}
}

/* The walker lacked a row for the first frame, and may well for the others in that mapping. */
static void teach(const struct pp_stack_assembler *assembler, const struct pp_walk *walk,
		  const struct pp_registers *machine)
{
	const struct pp_resumed_frame *frames = assembler->resumed.frames.items;
	bool returned_to = walk->flags & PP_WALK_RETURNED_TO;

	for (size_t i = 0; i < assembler->resumed.frames.count && frames[i].rule; i++) {
		const struct pp_location location =
			pp_location(assembler->defs, frames[i].location);
		const struct pp_learnt_key key = {
			walk->file, (uint32_t)(location.address - returned_to - walk->base),
			returned_to
		};

		if (location.mapping == pp_location(assembler->defs, frames[0].location).mapping &&
		    (frames[i].rule->kind != PP_RULE_CFI || frames[0].rule->kind == PP_RULE_CFI))
			pp_bpf_walker_teach(assembler->walker, key,
					    pp_unwind_row_of(machine, frames[i].rule));
		returned_to = !pp_rule_is_signal(frames[i].rule);
	}
}

/* Returns why the stack ends early, or NULL. */
static const char *add_copied(struct pp_stack_assembler *assembler,
			      const struct pp_pending_walk *walk,
			      const struct pp_stack_owner *owner)
{
	const struct pp_stack_copy *copy = walk->copy;
	const struct pp_user_dump *dump = &copy->dump;
	const struct pp_registers *machine = pp_registers_of(assembler->host.machine, dump->abi);
	struct pp_resumption from = {
		.pid = owner->pid,
		.time = owner->time,
		.returned_to = walk->head.flags & PP_WALK_RETURNED_TO,
		.guessed = walk->head.flags & PP_WALK_GUESSED,
		.chain = { copy->chain.items, copy->chain.count },
		.chain_is_cut = copy->chain_is_cut,
	};

	if (!machine ||
	    !pp_unwind_state_init(&from.state, machine, dump->mask,
				  (struct pp_list){ dump->registers, PP_COUNT(dump->registers) },
				  pp_buf_view(&copy->bytes)))
		return "32-bit Arm programs cannot be unwound; use --call-graph fp";
	/* In the middle of an exec, the registers are those of a program that is gone. */
	if (!copy->bytes.size && !walk->head.native && !owner->has_own_frame &&
	    !pp_history_mapping(pp_unwinder_history(assembler->unwinder), owner->pid,
				from.state.registers[machine->pc], owner->time))
		return NULL;
	pp_unwinder_resume(assembler->unwinder, &from, &assembler->resumed);
	for (size_t i = 0; i < assembler->resumed.frames.count; i++)
		PP_VEC_PUSH(&assembler->native,
			    (struct native_frame){ assembler->resumed.frames.items[i].location,
						   assembler->resumed.frames.items[i].sp });
	if (walk->head.ending == PP_WALK_NO_ROW)
		teach(assembler, &walk->head, machine);
	return assembler->resumed.cut;
}

/* The interpreted frames that have yet to be placed. */
struct interpreted {
	const struct pp_walk_frame *next, *end;
};

static const struct pp_walk_frame *next_anchor(struct interpreted frames)
{
	while (frames.next < frames.end && frames.next->code)
		frames.next++;
	return frames.next;
}

static void add_interpreted(struct pp_stack_assembler *assembler, struct interpreted *frames,
			    const struct pp_walk_frame *end)
{
	for (; frames->next < end; frames->next++) {
		const pp_id location =
			frames->next->code
				? pp_codes_locate(assembler->codes, assembler->defs, *frames->next)
				: 0;

		if (location)
			PP_VEC_PUSH(&assembler->locations, location);
	}
}

/*
 * Interpreted frames stand as the callers of the native frame that runs them, so that a sample in
 * the evaluator keeps that as its own. Returns why the stack ends early: `cut`, or a new reason.
 */
static const char *interleave(struct pp_stack_assembler *assembler,
			      const struct pp_pending_walk *walk, bool skip_first, const char *cut)
{
	const struct native_frame *native = assembler->native.items;
	const struct pp_walk_frame *first = walk->frames + walk->head.native;
	struct interpreted frames = { first, first + walk->head.interpreted };
	const struct pp_walk_frame *anchor = next_anchor(frames);
	const bool is_partial = walk->head.flags & PP_WALK_INTERPRETER_CUT && frames.end > first;

	for (size_t i = 0; i < assembler->native.count; i++) {
		const uint64_t top = i + 1 < assembler->native.count ? native[i + 1].sp : 0;

		if (i || !skip_first)
			PP_VEC_PUSH(&assembler->locations, native[i].location);
		while (anchor < frames.end && top - anchor->place - 1 < EVALUATOR_FRAME_MAX) {
			add_interpreted(assembler, &frames, anchor + 1);
			anchor = next_anchor(frames);
		}
		if (is_partial && anchor == frames.end) {
			cut = UNREADABLE;
			break;
		}
	}
	if (cut)
		add_interpreted(assembler, &frames, frames.end);
	return cut;
}

static const char *add_user_frames(struct pp_stack_assembler *assembler,
				   const struct pp_pending_walk *walk,
				   const struct pp_stack_owner *owner, struct pp_notes *notes)
{
	assembler->native.count = 0;
	assembler->resumed.guesses = 0;
	add_walked(assembler, walk, owner);

	const char *cut = walk->copy                           ? add_copied(assembler, walk, owner)
			  : walk->head.ending != PP_WALK_WHOLE ? TOO_DEEP
							       : NULL;
	const uint64_t guesses = walk->head.guesses + assembler->resumed.guesses;

	if (guesses)
		pp_notes_add(notes, &(struct pp_note){ PP_NOTE_GUESSES, PP_NOTE_GUESSES_TEXT,
						       PP_LEVEL_INFO, guesses });
	if (walk->head.flags & PP_WALK_INTERPRETER_CUT && !walk->head.interpreted)
		pp_notes_addf(
			notes, PP_LEVEL_INFO, "no-interpreted-frames", 1,
			"stacks have native frames only: the interpreter's own could not be read at that moment");
	return interleave(assembler, walk, owner->has_own_frame, cut);
}

pp_id pp_stack_assemble(struct pp_stack_assembler *assembler, const struct pp_pending_walk *walk,
			const struct pp_stack_owner *owner, struct pp_notes *notes)
{
	struct pp_defs *defs = assembler->defs;
	pp_id stack;

	assembler->locations.count = 0;
	for (stack = owner->kernel_stack; stack; stack = pp_stack(defs, stack).caller)
		PP_VEC_PUSH(&assembler->locations, pp_stack(defs, stack).location);

	/* The replay has counted it if the kernel's part ends early. */
	if (assembler->locations.count &&
	    pp_location(defs, assembler->locations.items[assembler->locations.count - 1]).role ==
		    PP_ROLE_TRUNCATED)
		return owner->kernel_stack;

	const char *cut = walk ? add_user_frames(assembler, walk, owner, notes) : LOST;

	if (cut) {
		pp_notes_addf(notes, PP_LEVEL_WARNING, PP_NOTE_TRUNCATED, 1,
			      "stacks end early, under [truncated]: %s", cut);
		PP_VEC_PUSH(
			&assembler->locations,
			pp_add_location(defs, (struct pp_location){ .role = PP_ROLE_TRUNCATED }));
	}
	for (size_t i = assembler->locations.count; i-- > 0;)
		stack = pp_add_stack(defs,
				     (struct pp_stack){ stack, assembler->locations.items[i] });
	return stack;
}
