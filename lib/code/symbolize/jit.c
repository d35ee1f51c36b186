/*
 * Names for JIT code. A runtime reuses addresses, so a location alone may not have one name. With
 * a jitdump, each row is given locations of its own that bear the names of its time.
 */
#include "code/symbolize/state.h"

#include "base/clock.h"
#include "stream/attr.h"

enum {
	ALTERNATIVES_MAX = 3
};

static bool has_monotonic_times(const struct pp_defs *defs, pp_id event)
{
	const struct pp_attr attr = pp_attr_parse(pp_blob(defs, pp_event(defs, event).attr));

	return attr.flags & PP_ATTR_USE_CLOCKID && attr.clockid == CLOCK_MONOTONIC;
}

static bool any_monotonic_times(const struct pp_defs *defs)
{
	for (pp_id event = 1; event < pp_defs_end(defs, PP_EVENT); event++)
		if (has_monotonic_times(defs, event))
			return true;
	return false;
}

const struct pp_jit_code *pp_symbolizer_jit_code(struct pp_symbolizer *symbolizer,
						 struct pp_location location, uint64_t time)
{
	pp_find_jit_files(symbolizer);
	if (!symbolizer->any_jitdump)
		return NULL;

	const uint64_t address = pp_lookup_address(location);
	struct pp_jit_process *process =
		pp_jit_process(symbolizer, pp_mapping(symbolizer->defs, location.mapping).pid);
	const bool timed = time != UINT64_MAX && any_monotonic_times(symbolizer->defs);

	if (!process->dump_path)
		return NULL;
	pp_read_jit_files(symbolizer, process, address, timed ? time : 0);
	return pp_jit_find(&process->dump, address,
			   timed && process->dump.header.monotonic ? time : UINT64_MAX);
}

/* `line` may be NULL. */
static pp_id define_code(struct pp_symbolizer *symbolizer, struct pp_location location,
			 const struct pp_jit_code *code, const struct pp_jit_line *line)
{
	const struct pp_table_symbol symbol = { code->start, code->size, .name = code->name };
	const uint64_t offset =
		pp_location_offset(symbolizer->defs, location) - (location.address - code->start);
	struct pp_source_chain *chain = &symbolizer->chain;

	chain->frames.count = 0;
	if (line && !symbolizer->options.no_lines)
		PP_VEC_PUSH(&chain->frames,
			    (struct pp_source_frame){ .file = line->file, .line = line->line });
	return pp_define_chain(symbolizer, NULL,
			       pp_define_symbol(symbolizer, NULL, &symbol, offset, NULL), chain);
}

static pp_id explain_unlisted(struct pp_symbolizer *symbolizer, struct pp_jit_process *process,
			      struct pp_location location)
{
	const char *remedy = pp_jit_runtime(symbolizer, process)->remedy;
	const char *late = symbolizer->live && !process->ended && !process->runtime->prompt
				   ? "; if they are written later, raise --jit-wait"
				   : "";

	if (process->dump_path || process->map_path)
		return pp_unresolved(symbolizer, location, false,
				     "the JIT's map or jitdump does not list them%s", late);
	return pp_unresolved(
		symbolizer, location, false, "they are in JIT code%s; %s%s",
		process->refused
			? ", and the map or jitdump is that of an earlier process with the same pid"
			: "",
		remedy, late);
}

static bool held_one_code(const struct pp_jit_table *table, uint64_t address)
{
	return !pp_ranges_next(&table->ranges, address,
			       pp_ranges_next(&table->ranges, address, NULL));
}

/* Without times, an address that has held several functions gets all their names. Returns how many
 * there are. */
static size_t list_names(const struct pp_jit_table *table, uint64_t address, struct pp_buf *text)
{
	const char *names[ALTERNATIVES_MAX];
	size_t count = 0;

	for (const struct pp_range_entry *range = NULL;
	     (range = pp_ranges_next(&table->ranges, address, range));) {
		const char *name = table->code.items[range->value].name;
		size_t at = 0;

		while (at < count && names[at] != name)
			at++;
		if (at == ALTERNATIVES_MAX) {
			pp_buf_text(text, " or others");
			break;
		}
		if (at == count) {
			pp_buf_printf(text, "%s%s", count ? " or " : "", name);
			names[count++] = name;
		}
	}
	return count;
}

pp_id pp_name_in_jit(struct pp_symbolizer *symbolizer, pp_id id)
{
	struct pp_defs *defs = symbolizer->defs;
	const struct pp_location location = pp_location(defs, id);
	const uint64_t address = pp_lookup_address(location);
	struct pp_jit_process *process =
		pp_jit_process(symbolizer, pp_mapping(defs, location.mapping).pid);

	pp_read_jit_files(symbolizer, process, address, 0);

	const struct pp_jit_table *table =
		pp_jit_find(&process->dump, address, UINT64_MAX) ? &process->dump : &process->map;
	const struct pp_jit_code *code = pp_jit_find(table, address, UINT64_MAX);
	const bool timed =
		table == &process->dump && table->header.monotonic && any_monotonic_times(defs);
	struct pp_buf names = { 0 };
	pp_id frame;

	if (timed)
		*pp_map_at(&symbolizer->timed, id, 0) = 1;
	if (!code)
		return explain_unlisted(symbolizer, process, location);
	if (list_names(table, address, &names) == 1) {
		frame = define_code(symbolizer, location, code,
				    held_one_code(table, address)
					    ? pp_jit_find_line(table, code, address)
					    : NULL);
	} else {
		const struct pp_symbol symbol = { .name = pp_add_blob(defs, pp_buf_view(&names)) };

		frame = pp_add_frame(defs,
				     (struct pp_frame){ .symbol = pp_add_symbol(defs, symbol) });
		if (!timed)
			pp_notes_addf(
				symbolizer->notes, PP_LEVEL_WARNING, "ambiguous-jit", 1,
				"addresses held several JIT functions in turn, and bear all their names; a jitdump and times from CLOCK_MONOTONIC (perf record -k mono) tell them apart");
	}
	pp_buf_free(&names);
	return frame;
}

static pp_id refuse_later_dump(struct pp_symbolizer *symbolizer, pp_id id)
{
	if (!(*pp_map_at(&symbolizer->timed, id, 1))++)
		pp_unresolved(
			symbolizer, pp_location(symbolizer->defs, id), false,
			"they ran before anything in the jitdump was compiled; has a later process with the same pid overwritten it?");
	return pp_unknown_frame(symbolizer);
}

static pp_id location_at(struct pp_symbolizer *symbolizer, pp_id id, uint64_t time)
{
	if (!pp_map_get(&symbolizer->timed, id, 0))
		return id;

	struct pp_location location = pp_location(symbolizer->defs, id);
	struct pp_jit_process *process =
		pp_jit_process(symbolizer, pp_mapping(symbolizer->defs, location.mapping).pid);
	const uint64_t address = pp_lookup_address(location);

	pp_read_jit_files(symbolizer, process, address, time);

	const struct pp_jit_table *dump = &process->dump;
	const struct pp_jit_code *code = pp_jit_find(dump, address, time);
	pp_id frame = location.frame;

	if (code)
		frame = define_code(symbolizer, location, code,
				    pp_jit_find_line(dump, code, address));
	else if (time < dump->code.items[0].time)
		frame = refuse_later_dump(symbolizer, id);
	if (frame == location.frame)
		return id;
	location.frame = frame;
	return pp_add_location(symbolizer->defs, location);
}

static pp_id stack_at(struct pp_symbolizer *symbolizer, pp_id id, uint64_t time)
{
	struct pp_defs *defs = symbolizer->defs;
	PP_VEC(pp_id) locations = { 0 };

	for (; symbolizer->timed_stacks.items[id]; id = pp_stack(defs, id).caller)
		PP_VEC_PUSH(&locations, location_at(symbolizer, pp_stack(defs, id).location, time));
	while (locations.count)
		id = pp_add_stack(defs,
				  (struct pp_stack){ id, locations.items[--locations.count] });
	PP_VEC_FREE(&locations);
	return id;
}

static void find_timed_stacks(struct pp_symbolizer *symbolizer)
{
	while (symbolizer->timed_stacks.count < pp_defs_end(symbolizer->defs, PP_STACK)) {
		const struct pp_stack stack =
			pp_stack(symbolizer->defs, (pp_id)symbolizer->timed_stacks.count);

		PP_VEC_PUSH(&symbolizer->timed_stacks,
			    (stack.caller && symbolizer->timed_stacks.items[stack.caller]) ||
				    pp_map_get(&symbolizer->timed, stack.location, 0));
	}
}

void pp_name_by_time(struct pp_symbolizer *symbolizer, struct pp_batch *records)
{
	if (!symbolizer->timed.entries.count)
		return;
	find_timed_stacks(symbolizer);

	pp_id event = 0;
	bool monotonic = false;

	for (size_t row = 0; row < records->rows; row++) {
		const uint64_t time = pp_get(records->col[PP_COL_TIME], row);
		const pp_id ip = pp_get_id(records->col[PP_COL_IP], row),
			    stack = pp_get_id(records->col[PP_COL_STACK], row);

		if (event != pp_get_id(records->col[PP_COL_EVENT], row)) {
			event = pp_get_id(records->col[PP_COL_EVENT], row);
			monotonic = has_monotonic_times(symbolizer->defs, event);
		}
		if (!time || !monotonic)
			continue;
		if (ip)
			pp_set(pp_batch_col(records, PP_COL_IP), row,
			       location_at(symbolizer, ip, time));
		if (stack)
			pp_set(pp_batch_col(records, PP_COL_STACK), row,
			       stack_at(symbolizer, stack, time));
	}
}
