/* pt-decode: turn hardware trace bytes into records. */
#include "base/thread_pool.h"
#include "decoders.h"
#include "session.h"
#include "trace/image.h"
#include "trace/preload.h"
#include "trace/pt/ring.h"

#include <unistd.h>

static int parse_itrace(void *itrace, const char *letters, struct pp_error *error)
{
	return pp_itrace_parse(itrace, letters, error);
}

/* The kernel's memory that perf record --kcore left beside the only input, or NULL. */
static char *find_saved_kcore(struct pp_operands files)
{
	char *path = files.count == 1 ? pp_format("%s/kcore_dir/kcore", files.names[0]) : NULL;

	if (path && access(path, F_OK) == 0)
		return path;
	free(path);
	return NULL;
}

/* Completes the settings, and refuses those that cannot go together. */
static void resolve(struct settings *settings, uint64_t threads)
{
	struct pp_trace_options *trace = &settings->trace;
	const struct pp_itrace *itrace = &trace->itrace;
	struct pp_error error;

	if (trace->call_graph && (trace->stacks || itrace->callchain))
		pp_usage_error(
			"--call-graph has callers and callees in place of whole stacks; choose one");
	if (settings->slowest && !settings->inside)
		pp_usage_error(
			"--slowest picks among the calls of a function; name that with --inside");
	if (settings->inside && trace->dump)
		pp_usage_error("--dump lists all packets, so it takes no --inside");
	trace->counts |= trace->call_graph;
	trace->stacks |= settings->inside && !trace->call_graph;
	if (trace->counts &&
	    (trace->calls || itrace->selects || itrace->add_callchain || itrace->add_branch_stack))
		pp_usage_error(
			"%s sums the exact flow; to sum other records, leave it out and use histo",
			trace->call_graph ? "--call-graph" : "--counts");
	if (__builtin_add_overflow(settings->skip, itrace->skip, &settings->skip))
		settings->skip = UINT64_MAX;
	trace->threads = threads ? threads : pp_usable_cpus();
	if (pp_image_check_options(trace, &error) < 0)
		pp_die(PP_EXIT_FAILED, "%s", error.text);
}

static void protect_code(const char *output, const struct settings *settings)
{
	pp_protect_input(output, settings->trace.vmlinux);
	pp_protect_input(output, settings->trace.guest_vmlinux);
	for (size_t i = 0; i < settings->elves.list.count; i++) {
		char *path = pp_preload_path(settings->elves.list.items[i]);

		pp_protect_input(output, path);
		free(path);
	}
}

int main(int argc, char **argv)
{
	struct pp_output_options output = { .format = PP_OUTPUT_AUTOMATIC };
	struct settings settings = { .trace.time = PP_ALL_TIME };
	struct pp_time_range time = { 0 };
	uint64_t threads = 0;
	int raw = -1;
	const struct pp_option options[] = {
		{ "skip", 0, "N", "drop the first N instructions or records", PP_OPTION_NUMBER,
		  &settings.skip },
		{ "counts", 0, NULL, "give the flow summed and unordered", PP_OPTION_FLAG,
		  &settings.trace.counts },
		{ "stacks", 0, NULL, "give each record its exact call stack", PP_OPTION_FLAG,
		  &settings.trace.stacks },
		{ "calls", 0, NULL, "give a record for each call, with its duration",
		  PP_OPTION_FLAG, &settings.trace.calls },
		{ "call-graph", 0, NULL, "give the flow summed, with calls and inclusive costs",
		  PP_OPTION_FLAG, &settings.trace.call_graph },
		{ "inside", 0, "FUNCTION", "give only what runs during calls of it", PP_OPTION_TEXT,
		  &settings.inside },
		{ "slowest", 0, "N", "and only during the N longest of those", PP_OPTION_NUMBER,
		  &settings.slowest },
		{ "repeats", 0, NULL, "also give the event rep-iterations of soft_pt",
		  PP_OPTION_FLAG, &settings.repeats },
		{ "itrace", 0, "[=LETTERS]", "make records as perf does", PP_OPTION_CALL,
		  &settings.trace.itrace, .parse = parse_itrace },
		PP_TIME_OPTION(&time),
		{ "mispred-all", 0, NULL, "mark every branch as mispredicted", PP_OPTION_FLAG,
		  &settings.trace.mispred_all },
		{ "dump", 0, NULL, "list the packets", PP_OPTION_FLAG, &settings.trace.dump },
		{ "raw", 0, RAW_NAMES, "the input is bare trace bytes", PP_OPTION_CHOICE, &raw },
		{ "elf", 0, "FILE[:BASE]", "code that was traced; may be repeated", PP_OPTION_LIST,
		  &settings.elves },
		{ "vmlinux", 0, "FILE", "the kernel that was traced", PP_OPTION_TEXT,
		  &settings.trace.vmlinux },
		{ "kcore", 0, "FILE", "the memory of that kernel, with its modules", PP_OPTION_TEXT,
		  &settings.trace.kcore },
		{ "guestvmlinux", 0, "FILE", "the kernel of a virtual machine that was traced",
		  PP_OPTION_TEXT, &settings.trace.guest_vmlinux },
		{ "guest-code", 0, NULL, "guests run their hypervisor's own code", PP_OPTION_FLAG,
		  &settings.trace.guest_code },
		{ "threads", 0, "N", "use at most N threads (default: one for each CPU)",
		  PP_OPTION_NUMBER, &threads },
		PP_SEARCH_OPTIONS(&settings.search),
		PP_OUTPUT_OPTIONS(&output),
		{ 0 },
	};
	const struct pp_command command = {
		"[FILE...]",
		"Decode hardware traces: Intel PT into the exact flow of instructions. Other records pass through.",
		{ options }
	};
	const struct pp_operands files = pp_parse_options(&command, argc, argv);
	const struct pp_read_options read = { .bare_pt = true,
					      .find_ring =
						      settings.trace.dump ? NULL : pp_pt_find_ring,
					      .reset_after = 8 << 20,
					      .raw = raw < 0 ? NULL : decoder_types[raw].type };
	char *saved_kcore = find_saved_kcore(files);
	struct pp_filter filter;

	if (!settings.trace.kcore)
		settings.trace.kcore = saved_kcore;
	protect_code(output.path, &settings);
	resolve(&settings, threads);
	if (settings.trace.itrace.log_to_stdout && !settings.trace.dump &&
	    (!output.path || !strcmp(output.path, "-")))
		pp_usage_error(
			"--itrace=d+o takes stdout for the packets; send the records elsewhere with -o FILE");
	if (settings.trace.dump)
		output.format = PP_OUTPUT_TEXT;

	pp_filter_open(&filter, files, &read, &output);
	settings.trace.time = pp_input_resolve_time(&filter.input, &time);
	decode_all(&filter, &settings);
	PP_VEC_FREE(&settings.elves.list);
	free(saved_kcore);
	return pp_filter_close(&filter);
}
