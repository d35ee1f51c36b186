/*
 * Names for JIT code. A runtime reuses addresses, so a location alone may not have one name. With
 * a jitdump, each row is given locations of its own that bear the names of its time.
 */
#include "code/symbolize/state.h"

#include "base/clock.h"
#include "base/file.h"
#include "stream/attr.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
	ALTERNATIVES_MAX = 3
};

static void destroy_process(struct pp_jit_process *process)
{
	pp_jit_table_free(&process->dump);
	pp_jit_table_free(&process->map);
	free(process->dump_path);
	free(process->map_path);
	free(process);
}

void pp_forget_jit_processes(struct pp_symbolizer *symbolizer, bool all)
{
	size_t kept = 0;

	pp_map_free(&symbolizer->jit_places);
	for (size_t i = 0; i < symbolizer->jit.count; i++) {
		struct pp_jit_process *process = symbolizer->jit.items[i];

		if (all || !process->wanted) {
			destroy_process(process);
			continue;
		}
		process->wanted = false;
		symbolizer->jit.items[kept++] = process;
		*pp_map_at(&symbolizer->jit_places, (uint32_t)process->pid, 0) = kept;
	}
	symbolizer->jit.count = kept;
	symbolizer->any_jitdump &= kept > 0;
}

static struct pp_jit_process *process_of(struct pp_symbolizer *symbolizer, int32_t pid)
{
	uint64_t *place = pp_map_at(&symbolizer->jit_places, (uint32_t)pid, 0);

	if (!*place) {
		PP_VEC_PUSH(&symbolizer->jit, pp_alloc(1, sizeof(struct pp_jit_process)));
		*place = symbolizer->jit.count;
		symbolizer->jit.items[*place - 1]->pid = pid;
	}
	symbolizer->jit.items[*place - 1]->wanted = true;
	return symbolizer->jit.items[*place - 1];
}

/* Keeps the first path of a file that may be the process's, and frees the others. */
static void offer(struct pp_jit_process *process, char **chosen, uint64_t stale, char *path)
{
	struct stat status;

	if (!*chosen && access(path, R_OK) == 0 && stat(path, &status) == 0) {
		if (!stale || pp_nanoseconds(status.st_mtim) != stale) {
			*chosen = path;
			return;
		}
		process->refused = true;
	}
	free(path);
}

/* The plain path comes first, as it outlasts the process. */
static void find_dump(struct pp_symbolizer *symbolizer, int32_t pid, struct pp_module module)
{
	const char *symfs = symbolizer->options.search.symfs,
		   *path = pp_string(symbolizer->defs, module.path);
	struct pp_jit_process *process = process_of(symbolizer, pid);

	offer(process, &process->dump_path, module.mtime,
	      symfs ? pp_format("%s/%s", symfs, path) : pp_strdup(path));
	if (!symfs)
		offer(process, &process->dump_path, module.mtime,
		      pp_format("/proc/%d/root%s", pid, path));
	process->refreshed = 0;
	symbolizer->any_jitdump |= process->dump_path != NULL;
}

/* A runtime maps its jitdump, so that the path gets into the recording. */
void pp_find_jit_files(struct pp_symbolizer *symbolizer)
{
	const struct pp_defs *defs = symbolizer->defs;

	while (symbolizer->mappings_seen + 1 < pp_defs_end(defs, PP_MAPPING)) {
		const struct pp_mapping mapping = pp_mapping(defs, ++symbolizer->mappings_seen);
		const struct pp_module module = pp_module(defs, mapping.module);

		if (module.kind == PP_MODULE_ANON && module.mtime)
			process_of(symbolizer, mapping.pid)->stale_map = module.mtime;
		else if (pp_is_jitdump_path(pp_string(defs, module.path)))
			find_dump(symbolizer, mapping.pid, module);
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
			offer(process, &process->map_path, process->stale_map,
			      pp_format("%s/tmp/perf-%d.map", symfs ? symfs : "", process->pid));
		if (!symfs)
			offer(process, &process->map_path, process->stale_map,
			      pp_format("/proc/%d/root/tmp/perf-%ld.map", process->pid, own));
	}
	if (process->map_path)
		pp_jit_read_map(&process->map, process->map_path);
}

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

static const char *why_unlisted(const struct pp_jit_process *process)
{
	if (process->dump_path || process->map_path)
		return "the JIT's map or jitdump does not list them";
	if (process->refused)
		return "they are in JIT code, and the map or jitdump is that of an earlier process with the same pid; have the runtime write its own (node --perf-prof, python -X perf)";
	return "they are in JIT code; have the runtime write /tmp/perf-PID.map or a jitdump (node --perf-prof, python -X perf)";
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
		process_of(symbolizer, pp_mapping(defs, location.mapping).pid);

	refresh(symbolizer, process);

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
		return pp_unresolved(symbolizer, location, false, "%s", why_unlisted(process));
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
		process_of(symbolizer, pp_mapping(symbolizer->defs, location.mapping).pid);

	refresh(symbolizer, process);

	const struct pp_jit_table *dump = &process->dump;
	const uint64_t address = pp_lookup_address(location);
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
