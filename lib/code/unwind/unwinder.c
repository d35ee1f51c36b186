#include "code/unwind/walk.h"

#include "base/clock.h"
#include "stream/attr.h"

#include <sys/mman.h>

/* How far rows may lie behind a watermark. BPF reports a wait when it ends, with its start. */
#define LATE_SAMPLE_NS UINT64_C(1000000000)
#define LATE_SPAN_NS (600 * PP_SECOND)

enum {
	RECORD_OVERHEAD = 2048, /* by which the kernel may shorten the largest dumps */
	LBR_DEPTH = 32,         /* since Skylake */
};

static const char *const explanations[ENDINGS] = {
	[SHORT_DUMP] =
		"they are deeper than the copy of the stack; record with a larger one, such as --call-graph dwarf,65528",
	[ABSENT_PAGE] =
		"the kernel stopped copying the stack at a page that was not in memory, such as an unused part of a large frame; --call-graph fp gets past it",
	[NO_DUMP] =
		"the kernel could not copy the stack, as happens during exec and page faults on it",
	[NO_FILE] = "a binary on them is missing; give it with --symfs DIR",
	[NO_CFI] = "code on them has neither unwinding tables nor a frame pointer",
	[BAD_ADDRESS] = "they lead to an address that is not in code",
	[RETURN_PROBE] =
		"a return probe had replaced a return address on them; probe the inner function in a run of its own, or record with --call-graph fp",
	[LBR_FULL] = "they fill the LBR; record with --call-graph dwarf or fp",
};

struct pp_unwinder *pp_unwinder_create(struct pp_defs *defs, struct pp_binaries *binaries)
{
	struct pp_unwinder *unwinder = pp_alloc(1, sizeof(*unwinder));

	unwinder->defs = defs;
	unwinder->binaries = binaries;
	unwinder->rules = pp_rules_create(binaries);
	unwinder->history = pp_history_create(defs, true);
	unwinder->arch = pp_strdup("");
	return unwinder;
}

void pp_unwinder_use_jitdumps(struct pp_unwinder *unwinder, struct pp_symbolizer *symbolizer)
{
	unwinder->jitdumps = symbolizer;
}

static void forget_places(struct pp_unwinder *unwinder)
{
	pp_map_free(&unwinder->place_indices);
	PP_VEC_FREE(&unwinder->places);
	unwinder->truncated = 0;
}

void pp_unwinder_release_binaries(struct pp_unwinder *unwinder)
{
	forget_places(unwinder);
	pp_rules_destroy(unwinder->rules);
	unwinder->rules = pp_rules_create(unwinder->binaries);
}

void pp_unwinder_destroy(struct pp_unwinder *unwinder)
{
	forget_places(unwinder);
	pp_rules_destroy(unwinder->rules);
	pp_history_destroy(unwinder->history);
	PP_VEC_FREE(&unwinder->frames);
	PP_VEC_FREE(&unwinder->steps);
	free(unwinder->arch);
	free(unwinder);
}

static struct pp_attr attr_of(const struct pp_defs *defs, pp_id event)
{
	return pp_attr_parse(pp_blob(defs, pp_event(defs, event).attr));
}

static bool has_lbr_stacks(struct pp_attr attr)
{
	return attr.sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

struct pp_history *pp_unwinder_history(const struct pp_unwinder *unwinder)
{
	return unwinder->history;
}

bool pp_unwinder_needs_rows(const struct pp_unwinder *unwinder)
{
	for (pp_id event = 1; event < pp_defs_end(unwinder->defs, PP_EVENT); event++) {
		const struct pp_attr attr = attr_of(unwinder->defs, event);

		if (attr.sample_type & PERF_SAMPLE_STACK_USER || has_lbr_stacks(attr))
			return true;
	}
	return false;
}

static bool in_user_mode(const struct pp_defs *defs, pp_id location)
{
	return pp_location(defs, location).cpumode == PP_CPUMODE_USER;
}

/* Starts the frames with the kernel's part of a row's stack. Returns the rest. */
static pp_id take_kernel_frames(struct pp_unwinder *unwinder, const struct pp_batch *batch,
				size_t row)
{
	const struct pp_defs *defs = unwinder->defs;
	pp_id stack = pp_get_id(batch->col[PP_COL_STACK], row);

	unwinder->frames.count = 0;
	for (; stack; stack = pp_stack(defs, stack).caller) {
		const pp_id location = pp_stack(defs, stack).location;

		if (in_user_mode(defs, location) ||
		    pp_location(defs, location).role == PP_ROLE_TRUNCATED)
			break;
		PP_VEC_PUSH(&unwinder->frames, location);
	}
	return stack;
}

/* An earlier run may have defined it. */
static pp_id truncated_root(struct pp_unwinder *unwinder)
{
	for (pp_id id = 1; !unwinder->truncated && id < pp_defs_end(unwinder->defs, PP_LOCATION);
	     id++)
		if (pp_location(unwinder->defs, id).role == PP_ROLE_TRUNCATED)
			unwinder->truncated = id;
	if (!unwinder->truncated)
		unwinder->truncated = pp_add_location(
			unwinder->defs, (struct pp_location){ .role = PP_ROLE_TRUNCATED });
	return unwinder->truncated;
}

static void set_stack(struct pp_unwinder *unwinder, struct pp_batch *batch, size_t row,
		      enum ending ending)
{
	struct pp_defs *defs = unwinder->defs;
	pp_id stack = 0;

	if (ending != WHOLE)
		PP_VEC_PUSH(&unwinder->frames, truncated_root(unwinder));
	for (size_t i = unwinder->frames.count; i-- > 0;)
		stack = pp_add_stack(defs, (struct pp_stack){ stack, unwinder->frames.items[i] });
	unwinder->endings[ending] +=
		stack != pp_get_id(batch->col[PP_COL_STACK], row) ? pp_row_count(batch, row) : 0;
	pp_set(pp_batch_col(batch, PP_COL_STACK), row, stack);
}

/* Whether the kernel copied less than it was asked to, so that asking for more would not help. */
static bool stops_at_page(const struct pp_defs *defs, pp_id event,
			  const struct pp_unwind_state *state)
{
	const uint32_t asked = attr_of(defs, event).stack_user;

	return (state->dump_start + state->dump.size) % PAGE_SIZE_MIN < 8 &&
	       state->dump.size < PP_MIN(asked, (uint32_t)UINT16_MAX - RECORD_OVERHEAD);
}

/* Returns whether the row's dump and registers have served their purpose. */
static bool unwind_dump(struct pp_unwinder *unwinder, struct pp_batch *batch, size_t row)
{
	const struct pp_defs *defs = unwinder->defs;
	const pp_id ip = pp_get_id(batch->col[PP_COL_IP], row);
	const char *arch =
		unwinder->arch[0]
			? unwinder->arch
			: pp_string(defs, pp_location_module(defs, pp_location(defs, ip)).arch);
	struct subject subject = {
		.machine = pp_registers_of(arch, pp_get(batch->col[PP_COL_USER_ABI], row)),
		.pid = pp_thread(defs, pp_get_id(batch->col[PP_COL_THREAD], row)).pid,
		.time = pp_get_or(batch->col[PP_COL_TIME], row, PP_NOW),
	};
	struct pp_unwind_state state;

	if (!subject.machine ||
	    !pp_unwind_state_init(&state, subject.machine,
				  pp_get(batch->col[PP_COL_USER_MASK], row),
				  pp_get_list(batch->col[PP_COL_USER_REGS], row),
				  pp_get_bytes(batch->col[PP_COL_USER_STACK], row))) {
		unwinder->unsupported++;
		return false;
	}
	subject.layout = pp_history_layout(unwinder->history, subject.pid, subject.time);
	take_kernel_frames(unwinder, batch, row);

	enum ending ending = pp_walk_stack(unwinder, &subject, &state, in_user_mode(defs, ip));

	if (ending == SHORT_DUMP &&
	    stops_at_page(defs, pp_get_id(batch->col[PP_COL_EVENT], row), &state))
		ending = ABSENT_PAGE;
	set_stack(unwinder, batch, row, ending);
	return true;
}

/* The LBR holds the calls that have not returned, and is kept, as it also tells their targets. */
static void unwind_lbr(struct pp_unwinder *unwinder, struct pp_batch *batch, size_t row)
{
	const struct pp_defs *defs = unwinder->defs;
	const struct pp_list calls = pp_get_list(batch->col[PP_COL_BRANCH_FROM], row),
			     targets = pp_get_list(batch->col[PP_COL_BRANCH_TO], row);

	if (!calls.count || !targets.count)
		return;

	const pp_id user_part = take_kernel_frames(unwinder, batch, row);

	if (!in_user_mode(defs, pp_get_id(batch->col[PP_COL_IP], row)))
		PP_VEC_PUSH(&unwinder->frames, user_part ? pp_stack(defs, user_part).location
							 : (pp_id)targets.values[0]);
	for (size_t i = 0; i < calls.count; i++)
		if (pp_location(defs, (pp_id)calls.values[i]).address)
			PP_VEC_PUSH(&unwinder->frames, (pp_id)calls.values[i]);
	set_stack(unwinder, batch, row, calls.count >= LBR_DEPTH ? LBR_FULL : WHOLE);
}

/* On aarch64, frame pointers skip the caller of a function that has made no frame. */
static void add_leaf_caller(struct pp_unwinder *unwinder, struct pp_batch *batch, size_t row)
{
	const struct pp_defs *defs = unwinder->defs;
	struct subject subject = {
		.machine =
			pp_registers_of(unwinder->arch, pp_get(batch->col[PP_COL_USER_ABI], row)),
		.pid = pp_thread(defs, pp_get_id(batch->col[PP_COL_THREAD], row)).pid,
		.time = pp_get_or(batch->col[PP_COL_TIME], row, PP_NOW),
	};
	pp_id leaf = pp_get_id(batch->col[PP_COL_IP], row);
	uint64_t link;

	if (!subject.machine || subject.machine->link == subject.machine->pc ||
	    !pp_sampled_register(pp_get(batch->col[PP_COL_USER_MASK], row),
				 pp_get_list(batch->col[PP_COL_USER_REGS], row),
				 subject.machine->of_dwarf[subject.machine->link], &link))
		return;

	pp_id stack = take_kernel_frames(unwinder, batch, row);

	if (!in_user_mode(defs, leaf)) {
		leaf = pp_stack(defs, stack).location;
		stack = pp_stack(defs, stack).caller;
		PP_VEC_PUSH(&unwinder->frames, leaf);
	}
	subject.layout = pp_history_layout(unwinder->history, subject.pid, subject.time);

	const pp_id caller = in_user_mode(defs, leaf)
				     ? pp_caller_in_link(unwinder, &subject,
							 pp_location(defs, leaf).address, link)
				     : 0;

	if (!caller || pp_location(defs, caller).address ==
			       pp_location(defs, pp_stack(defs, stack).location).address)
		return;
	PP_VEC_PUSH(&unwinder->frames, caller);
	for (size_t i = unwinder->frames.count; i-- > 0;)
		stack = pp_add_stack(unwinder->defs,
				     (struct pp_stack){ stack, unwinder->frames.items[i] });
	pp_set(pp_batch_col(batch, PP_COL_STACK), row, stack);
}

static void drop_dumps(struct pp_batch *batch, const bool *spent)
{
	static const enum pp_col columns[] = { PP_COL_USER_ABI, PP_COL_USER_MASK, PP_COL_USER_REGS,
					       PP_COL_USER_STACK };

	for (size_t i = 0; i < PP_COUNT(columns); i++) {
		bool wanted = false;

		for (size_t row = 0; row < batch->rows; row++)
			wanted |= !spent[row] && pp_has(batch->col[columns[i]], row);
		if (!wanted)
			pp_batch_drop_column(batch, batch->col[columns[i]]);
		for (size_t row = 0; wanted && row < batch->rows; row++)
			if (spent[row])
				pp_unset(pp_batch_col(batch, columns[i]), row);
	}
}

static void unwind_rows(struct pp_unwinder *unwinder, struct pp_batch *batch)
{
	struct pp_attr attr = { 0 };
	pp_id event = 0;

	if (!batch->col[PP_COL_USER_REGS] && !batch->col[PP_COL_BRANCH_FROM])
		return;

	bool *spent = pp_alloc(batch->rows, sizeof(*spent));

	for (size_t row = 0; row < batch->rows; row++) {
		if (event != pp_get_id(batch->col[PP_COL_EVENT], row))
			attr = attr_of(unwinder->defs,
				       event = pp_get_id(batch->col[PP_COL_EVENT], row));
		if (pp_has(batch->col[PP_COL_USER_REGS], row) &&
		    (pp_has(batch->col[PP_COL_USER_STACK], row) ||
		     attr.sample_type & PERF_SAMPLE_STACK_USER))
			spent[row] = unwind_dump(unwinder, batch, row);
		else if (has_lbr_stacks(attr))
			unwind_lbr(unwinder, batch, row);
		else if (attr.sample_type & PERF_SAMPLE_CALLCHAIN &&
			 pp_has(batch->col[PP_COL_USER_REGS], row) && batch->col[PP_COL_STACK])
			add_leaf_caller(unwinder, batch, row);
	}
	drop_dumps(batch, spent);
	free(spent);
}

static void report(struct pp_unwinder *unwinder, struct pp_notes *notes)
{
	for (enum ending ending = WHOLE + 1; ending < ENDINGS; ending++)
		if (unwinder->endings[ending])
			pp_notes_addf(notes, PP_LEVEL_WARNING, PP_NOTE_TRUNCATED,
				      unwinder->endings[ending],
				      "stacks end early, under [truncated]: %s",
				      explanations[ending]);
	if (unwinder->unsupported)
		pp_notes_addf(
			notes, PP_LEVEL_WARNING, "not-unwound", unwinder->unsupported,
			"stack dumps were not unwound: that needs the registers of x86 or aarch64; record with --call-graph fp");
	if (unwinder->guesses)
		pp_notes_addf(notes, PP_LEVEL_INFO, PP_NOTE_GUESSES, unwinder->guesses,
			      PP_NOTE_GUESSES_TEXT);
	unwinder->guesses = 0;
	memset(unwinder->endings, 0, sizeof(unwinder->endings));
	unwinder->unsupported = 0;
}

static void begin(struct pp_unwinder *unwinder, const struct pp_meta *meta)
{
	forget_places(unwinder);
	pp_history_destroy(unwinder->history);
	unwinder->history = pp_history_create(unwinder->defs, true);
	unwinder->watermark = 0;
	unwinder->has_spans = *pp_meta_get(meta, PP_META_SPANS);
	free(unwinder->arch);
	unwinder->arch = pp_strdup(pp_meta_get(meta, PP_META_ARCH));
}

/* Context switches can be most of a history, and say nothing of mappings. */
static void remember(struct pp_unwinder *unwinder, const struct pp_batch *batch)
{
	for (size_t row = 0; row < batch->rows; row++) {
		const struct pp_change change = pp_change_at(batch, unwinder->defs, row);

		if (change.type != PP_CHANGE_SWITCH_IN && change.type != PP_CHANGE_SWITCH_OUT &&
		    change.type != PP_CHANGE_PREEMPT)
			pp_history_apply(unwinder->history, &change);
	}
}

static void forget_history(struct pp_unwinder *unwinder)
{
	const uint64_t time = unwinder->watermark;

	if (unwinder->has_spans)
		pp_history_forget_for_spans(unwinder->history, time - PP_MIN(time, LATE_SPAN_NS));
	else
		pp_history_forget(unwinder->history, time - PP_MIN(time, LATE_SAMPLE_NS));
}

void pp_unwinder_feed(struct pp_unwinder *unwinder, struct pp_item *item, struct pp_notes *notes)
{
	if (item->type == PP_ITEM_HEADER) {
		begin(unwinder, item->meta);
	} else if (pp_item_has_rows(item, PP_TABLE_HISTORY)) {
		remember(unwinder, item->batch);
	} else if (pp_item_has_rows(item, PP_TABLE_RECORDS)) {
		unwind_rows(unwinder, item->batch);
		report(unwinder, notes);
	} else if (item->type == PP_ITEM_WATERMARK) {
		unwinder->watermark = item->time;
		if (pp_history_has_grown(unwinder->history))
			forget_history(unwinder);
	}
}

static void carry(void *state, struct pp_importer *importer)
{
	struct pp_unwinder *unwinder = state;

	forget_history(unwinder);
	forget_places(unwinder);
	pp_history_carry(unwinder->history, importer);
}

struct pp_id_holder pp_unwinder_holder(struct pp_unwinder *unwinder)
{
	return (struct pp_id_holder){ unwinder, .carry = carry };
}
