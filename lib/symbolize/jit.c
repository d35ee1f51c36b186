/*
 * Names for JIT code. A runtime reuses addresses, so a location alone may not have one name. With
 * a jitdump, each row is given locations of its own that bear the names of its time.
 */
#include "symbolize/state.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/parse.h"

#include <linux/perf_event.h>
#include <time.h>
#include <unistd.h>

enum {
	ALTERNATIVES_MAX = 3,
	ATTR_FLAGS_OFFSET = 40,
	ATTR_USE_CLOCKID = 1 << 25,
};

void pp_jit_process_destroy(struct pp_jit_process *process)
{
	pp_jit_table_free(&process->dump);
	pp_jit_table_free(&process->map);
	free(process->dump_path);
	free(process->map_path);
	free(process);
}

static struct pp_jit_process *process_of(struct pp_symbolizer *symbolizer, int32_t pid)
{
	uint64_t *place = pp_map_at(&symbolizer->jit_places, (uint32_t)pid, 0);

	if (!*place) {
		PP_VEC_PUSH(&symbolizer->jit, pp_alloc(1, sizeof(struct pp_jit_process)));
		*place = symbolizer->jit.count;
		symbolizer->jit.items[*place - 1]->pid = pid;
	}
	return symbolizer->jit.items[*place - 1];
}

/* Keeps the first path that exists, and frees the others. */
static void offer(char **chosen, char *path)
{
	if (!*chosen && access(path, R_OK) == 0)
		*chosen = path;
	else
		free(path);
}

/* A runtime maps its jitdump, so that the path gets into the recording. */
void pp_notice_jitdumps(struct pp_symbolizer *symbolizer)
{
	const struct pp_defs *defs = symbolizer->defs;
	const char *symfs = symbolizer->options.search.symfs;

	while (symbolizer->mappings_seen + 1 < pp_defs_end(defs, PP_MAPPING)) {
		const struct pp_mapping mapping = pp_mapping(defs, ++symbolizer->mappings_seen);
		const char *path = pp_string(defs, pp_module(defs, mapping.module).path),
			   *name = pp_basename(path);

		if (!pp_starts_with(name, "jit-") ||
		    strcmp(name + 4 + strspn(name + 4, "0123456789"), ".dump") != 0)
			continue;

		struct pp_jit_process *process = process_of(symbolizer, mapping.pid);

		if (symfs) {
			offer(&process->dump_path, pp_format("%s/%s", symfs, path));
		} else {
			offer(&process->dump_path, pp_format("/proc/%d/root%s", mapping.pid, path));
			offer(&process->dump_path, pp_strdup(path));
		}
		if (process->dump_path && !symfs && access(path, R_OK) == 0) {
			free(process->dump_path);
			process->dump_path = pp_strdup(path); /* it outlasts the process */
		}
		process->refreshed = 0;
		symbolizer->any_jitdump |= process->dump_path != NULL;
	}
}

/* The pid that a process has in its own namespace, after which it names its map. */
static long own_pid(int32_t pid)
{
	char *path = pp_format("/proc/%d/status", pid);
	struct pp_buf status = { 0 };
	const char *line = pp_read_file(path, &status) == 0
				   ? strstr(pp_buf_c_string(&status), "\nNSpid:")
				   : NULL;
	const char *last = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;
	const long own = last ? strtol(last, NULL, 10) : pid;

	pp_buf_free(&status);
	free(path);
	return own;
}

/* The files grow while a process runs. */
static void refresh(const struct pp_symbolizer *symbolizer, struct pp_jit_process *process)
{
	const char *symfs = symbolizer->options.search.symfs;

	if (process->refreshed == symbolizer->round)
		return;
	process->refreshed = symbolizer->round;
	if (process->dump_path)
		pp_jit_read_dump(&process->dump, process->dump_path);
	if (!process->map_path) {
		const long own = symfs ? process->pid : own_pid(process->pid);

		if (own == process->pid)
			offer(&process->map_path,
			      pp_format("%s/tmp/perf-%d.map", symfs ? symfs : "", process->pid));
		if (!symfs)
			offer(&process->map_path,
			      pp_format("/proc/%d/root/tmp/perf-%ld.map", process->pid, own));
	}
	if (process->map_path)
		pp_jit_read_map(&process->map, process->map_path);
}

static bool has_monotonic_times(const struct pp_defs *defs, pp_id event)
{
	const struct pp_bytes attr = pp_blob(defs, pp_event(defs, event).attr);
	const size_t clock = offsetof(struct perf_event_attr, clockid);

	return attr.size >= clock + 4 &&
	       pp_load_le64(attr.data + ATTR_FLAGS_OFFSET) & ATTR_USE_CLOCKID &&
	       pp_load_le32(attr.data + clock) == CLOCK_MONOTONIC;
}

static bool any_monotonic_times(const struct pp_defs *defs)
{
	for (pp_id event = 1; event < pp_defs_end(defs, PP_EVENT); event++)
		if (has_monotonic_times(defs, event))
			return true;
	return false;
}

static pp_id define_code(struct pp_symbolizer *symbolizer, struct pp_location location,
			 const struct pp_jit_code *code)
{
	const struct pp_table_symbol symbol = { code->start, code->size, .name = code->name };

	return pp_define_plain_frame(symbolizer, &symbol,
				     pp_location_offset(symbolizer->defs, location) -
					     (location.address - code->start));
}

/* Without times, an address that has held several functions gets all their names. Returns how many
 * there are. */
static size_t list_names(const struct pp_jit_table *table, uint64_t address, struct pp_buf *text)
{
	const char *names[ALTERNATIVES_MAX];
	size_t count = 0;

	for (const struct pp_range *range = NULL;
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
		process_of(symbolizer, pp_mapping(defs, location.mapping).pid);

	refresh(symbolizer, process);

	const struct pp_jit_table *table =
		pp_jit_find(&process->dump, address, UINT64_MAX) ? &process->dump : &process->map;
	const struct pp_jit_code *code = pp_jit_find(table, address, UINT64_MAX);
	const bool timed = table == &process->dump && table->monotonic && any_monotonic_times(defs);
	struct pp_buf names = { 0 };
	pp_id frame;

	if (timed)
		*pp_map_at(&symbolizer->timed, id, 0) = 1;
	if (!code)
		return pp_unresolved(
			symbolizer, location, false, "%s",
			process->dump_path || process->map_path
				? "the JIT's map or jitdump does not list them"
				: "they are in JIT code; have the runtime write /tmp/perf-PID.map or a jitdump (node --perf-prof, python -X perf)");
	if (list_names(table, address, &names) == 1) {
		frame = define_code(symbolizer, location, code);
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

static pp_id location_at(struct pp_symbolizer *symbolizer, pp_id id, uint64_t time)
{
	if (!pp_map_get(&symbolizer->timed, id, 0))
		return id;

	struct pp_location location = pp_location(symbolizer->defs, id);
	struct pp_jit_process *process =
		process_of(symbolizer, pp_mapping(symbolizer->defs, location.mapping).pid);

	refresh(symbolizer, process);

	const struct pp_jit_code *code =
		pp_jit_find(&process->dump, pp_lookup_address(location), time);
	const pp_id frame = code ? define_code(symbolizer, location, code) : location.frame;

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
	for (size_t row = 0; row < records->rows; row++) {
		const uint64_t time = pp_get(records->col[PP_COL_TIME], row);
		const pp_id ip = pp_get_id(records->col[PP_COL_IP], row),
			    stack = pp_get_id(records->col[PP_COL_STACK], row);

		if (!time || !has_monotonic_times(symbolizer->defs,
						  pp_get_id(records->col[PP_COL_EVENT], row)))
			continue;
		if (ip)
			pp_set(pp_batch_col(records, PP_COL_IP), row,
			       location_at(symbolizer, ip, time));
		if (stack)
			pp_set(pp_batch_col(records, PP_COL_STACK), row,
			       stack_at(symbolizer, stack, time));
	}
}
