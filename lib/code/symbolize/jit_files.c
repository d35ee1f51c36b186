/* Finds and follows the maps and jitdumps of processes, and waits for those that are late. */
#include "code/symbolize/state.h"

#include "base/clock.h"
#include "base/file.h"
#include "code/elf/process.h"

#include <sys/stat.h>
#include <unistd.h>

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

struct pp_jit_process *pp_jit_process(struct pp_symbolizer *symbolizer, int32_t pid)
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
	struct pp_jit_process *process = pp_jit_process(symbolizer, pid);

	offer(process, &process->dump_path, module.mtime,
	      symfs ? pp_format("%s/%s", symfs, path) : pp_strdup(path));
	if (!symfs)
		offer(process, &process->dump_path, module.mtime,
		      pp_format("/proc/%d/root%s", pp_live_thread(pid), path));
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
			pp_jit_process(symbolizer, mapping.pid)->stale_map = module.mtime;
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
			      pp_format("/proc/%d/root/tmp/perf-%ld.map",
					pp_live_thread(process->pid), own));
	}
	if (process->map_path)
		pp_jit_read_map(&process->map, process->map_path);
}

const struct pp_runtime *pp_jit_runtime(const struct pp_symbolizer *symbolizer,
					struct pp_jit_process *process)
{
	if (!process->runtime) {
		process->runtime = pp_runtime_of(symbolizer->defs, process->pid);
		process->writes_at_exit =
			symbolizer->live && process->runtime->at_exit &&
			pp_process_was_given(process->pid, process->runtime->at_exit);
	}
	return process->runtime;
}

/* A record that is still in the writer's buffer may have put other code at the address. */
static bool is_behind(const struct pp_jit_process *process, uint64_t address, uint64_t time)
{
	if (time && process->dump.unfinished && process->dump.latest_time < time)
		return true;
	return !pp_ranges_next(&process->dump.ranges, address, NULL) &&
	       !pp_ranges_next(&process->map.ranges, address, NULL);
}

static bool is_sure_to_write(const struct pp_jit_process *process)
{
	return process->dump.unfinished || process->map.unfinished ||
	       (process->writes_at_exit && !process->map_path);
}

void pp_read_jit_files(struct pp_symbolizer *symbolizer, struct pp_jit_process *process,
		       uint64_t address, uint64_t time)
{
	const struct pp_symbolize_options *options = &symbolizer->options;
	uint64_t unsure = 0; /* the time waited without a sign that it is of use */

	refresh(symbolizer, process);
	while (symbolizer->live && !process->ended && is_behind(process, address, time)) {
		const bool prompt = pp_jit_runtime(symbolizer, process)->prompt,
			   sure = is_sure_to_write(process);
		const uint64_t before = pp_clock_now(CLOCK_MONOTONIC);

		if (!sure && (prompt || symbolizer->waited_in_vain + unsure >= options->jit_wait))
			break;
		process->ended = !pp_live_thread(process->pid) ||
				 !options->jit_pause(options->jit_pause_context, process->pid);
		unsure += sure ? 0 : pp_clock_now(CLOCK_MONOTONIC) - before;
		process->refreshed = 0;
		refresh(symbolizer, process);
	}
	if (unsure && is_behind(process, address, time))
		symbolizer->waited_in_vain += unsure;
}
