#include "options.h"

#include "base/parse.h"
#include "cli/arguments.h"
#include "cli/embed.h"
#include "stream/registers.h"

#include <ctype.h>
#include <unistd.h>

static int parse_positive(void *target, const char *text, struct pp_error *error)
{
	if (!pp_parse_u64(text, target) || !*(uint64_t *)target || *(uint64_t *)target > INT64_MAX)
		return pp_fail(error, "'%s' is not a whole number above 0", text);
	return 0;
}

/* A frequency is lowered to the most that the kernel allows. */
static int parse_frequency(void *target, const char *text, struct pp_error *error)
{
	*(uint64_t *)target = INT64_MAX;
	return strcmp(text, "max") ? parse_positive(target, text, error) : 0;
}

static int parse_event(void *target, const char *text, struct pp_error *error)
{
	struct event_arguments *events = target;

	PP_VEC_PUSH(&events->list, (struct event_argument){ text, false });
	return *text ? 0 : pp_fail(error, "the event is empty");
}

static int parse_filter(void *target, const char *text, struct pp_error *error)
{
	struct event_arguments *events = target;

	PP_VEC_PUSH(&events->list, (struct event_argument){ text, true });
	return events->list.count > 1 ? 0
				      : pp_fail(error, "it must follow the -e that it applies to");
}

static int parse_memory(void *target, const char *text, struct pp_error *error)
{
	static const char *const names[] = { "load", "store", "load,store" };
	static const uint64_t operations[] = { PERF_MEM_OP_LOAD, PERF_MEM_OP_STORE,
					       PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE };
	const int choice = pp_parse_choice(text ? text : "load,store", names, PP_COUNT(names));

	if (choice < 0)
		return pp_fail(error, "'%s' is neither load nor store", text);
	*(uint64_t *)target |= operations[choice];
	return 0;
}

/* Pages, or bytes with a unit; rounded up to a power of two. Returns where it ends, or NULL. */
static const char *take_size(const char *text, size_t *size)
{
	static const char units[] = "BKMG";
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);
	char *end;

	if (!isdigit((unsigned char)*text))
		return text;

	const uint64_t number = strtoull(text, &end, 10);
	const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	const uint64_t scale = unit ? UINT64_C(1) << 10 * (unit - units) : page;

	if (!number || number > (UINT64_C(1) << 31) / scale)
		return NULL;
	for (*size = page; *size < number * scale;)
		*size *= 2;
	return end + (unit != NULL);
}

static int parse_sizes(void *target, const char *text, struct pp_error *error)
{
	struct pp_buffer_sizes *sizes = target;
	const char *end = take_size(text, &sizes->data);

	if (end && *end == ',')
		end = take_size(end + 1, &sizes->aux);
	return end && !*end ? 0
			    : pp_fail(error, "'%s' is not a size up to 2G, such as 128, 4M or ,64M",
				      text);
}

static int parse_snapshot(void *target, const char *text, struct pp_error *error)
{
	struct recording_options *options = target;

	options->sizes.overwrite = true;
	options->snapshot_at_exit = text && !strcmp(text, "e");
	return !text || options->snapshot_at_exit
		       ? 0
		       : pp_fail(error, "its only value is e; -m ,SIZE sets the size");
}

static bool has_tasks(const struct pp_target *target)
{
	return target->pids.list.count || target->tids.list.count;
}

bool command_is_target(const struct recording_options *options)
{
	const struct pp_target *target = &options->target;

	return !options->all_cpus && !has_tasks(target) && !target->cpus.list.count &&
	       !target->cgroup;
}

bool has_kernel_options(const struct recording_options *options)
{
	const struct pp_sampling *sampling = &options->sampling;

	return !command_is_target(options) || options->delay || options->duration ||
	       options->dry_run || options->kcore || options->sizes.data || options->sizes.aux ||
	       options->sizes.overwrite || options->target.no_inherit || sampling->frequency ||
	       sampling->period || sampling->call_graph.mode || sampling->branches ||
	       sampling->user_regs || sampling->intr_regs || sampling->data ||
	       sampling->phys_data || sampling->data_page_size || sampling->code_page_size ||
	       sampling->weight || sampling->transaction || sampling->cgroups ||
	       sampling->switches || sampling->all_kernel || options->waits.bpf ||
	       waits_are_wanted(&options->waits) || options->children;
}

static void check(const struct recording_options *options)
{
	const struct pp_target *target = &options->target;

	if (options->sampling.frequency && options->sampling.period)
		pp_usage_error("give -F or -c, not both");
	if (options->sampling.all_user && options->sampling.all_kernel)
		pp_usage_error("give --all-user or --all-kernel, not both");
	if ((options->all_cpus || target->cgroup) + !!target->pids.list.count +
		    !!target->tids.list.count >
	    1)
		pp_usage_error("give only one of -p, -t, and -a or -G");
	if (target->per_thread && (options->all_cpus || target->cgroup || target->cpus.list.count))
		pp_usage_error("--per-thread needs a command, -p or -t, and no -C");
	if (options->children && !target->pids.list.count)
		pp_usage_error("--children goes with -p");
	if (options->memory_latency && !options->memory_ops)
		pp_usage_error("--ldlat needs --mem");
	if (!options->command && command_is_target(options) && !options->list && !options->check &&
	    !options->dry_run)
		pp_usage_error("no command to run, and no -p, -t, -a, -C or -G");
}

static struct pp_operands parse_with(struct recording_options *options,
				     const struct pp_option *sample_table, int argc, char **argv)
{
	struct pp_target *target = &options->target;
	const struct pp_option event_table[] = {
		{ "event", 'e', "EVENT", "what to record (cycles, or else cpu-clock)",
		  PP_OPTION_CALL, &options->events, .parse = parse_event },
		{ "filter", 0, "FILTER", "filter the tracepoints or the trace just named",
		  PP_OPTION_CALL, &options->events, .parse = parse_filter },
		{ "inside", 0, "FUNCTION", "with soft_pt, trace only during calls of it",
		  PP_OPTION_TEXT, &options->inside },
		{ "mem", 0, "[=load|store]", "sample memory accesses", PP_OPTION_CALL,
		  &options->memory_ops, .parse = parse_memory },
		{ "ldlat", 0, "CYCLES", "with --mem, only loads at least this slow", PP_OPTION_CALL,
		  &options->memory_latency, .parse = parse_positive },
		WAIT_OPTIONS(&options->waits),
		{ "list", 0, "[=GLOB]", "list this machine's events", PP_OPTION_TEXT,
		  &options->list },
		{ "check", 0, "[=NAME]", "try what this machine and user can record",
		  PP_OPTION_TEXT, &options->check },
		{ "dry-run", 0, NULL, "show the events' attributes, and record nothing",
		  PP_OPTION_FLAG, &options->dry_run },
		{ "pid", 'p', "PIDS", "record running processes", PP_OPTION_CALL, &target->pids,
		  .parse = pp_parse_numbers },
		{ "children", 0, NULL, "with -p, also the descendants that exist already",
		  PP_OPTION_FLAG, &options->children },
		{ "tid", 't', "TIDS", "record running threads", PP_OPTION_CALL, &target->tids,
		  .parse = pp_parse_numbers },
		{ "all-cpus", 'a', NULL, "record the whole machine", PP_OPTION_FLAG,
		  &options->all_cpus },
		{ "cpu", 'C', "CPUS", "record all that runs on these CPUs", PP_OPTION_CALL,
		  &target->cpus, .parse = pp_parse_numbers },
		{ "cgroup", 'G', "CGROUP", "record a cgroup", PP_OPTION_TEXT, &target->cgroup },
		{ "no-inherit", 'i', NULL, "leave out new threads and processes", PP_OPTION_FLAG,
		  &target->no_inherit },
		{ "per-thread", 0, NULL, "the same, with a buffer for each thread", PP_OPTION_FLAG,
		  &target->per_thread },
		{ "duration", 0, "TIME", "stop after this long", PP_OPTION_DURATION,
		  &options->duration },
		{ "delay", 'D', "TIME", "start after this long (ms without a unit)", PP_OPTION_CALL,
		  &options->delay, .parse = pp_parse_milliseconds },
		{ 0 },
	};
	const struct pp_option output_table[] = {
		{ "mmap-pages", 'm', "SIZE[,AUX]", "the size of each CPU's buffers", PP_OPTION_CALL,
		  &options->sizes, .parse = parse_sizes },
		{ "snapshot", 'S', "[=e]", "keep a trace only on SIGUSR2, or with e also at exit",
		  PP_OPTION_CALL, options, .parse = parse_snapshot },
		{ "kcore", 0, "[=PREFIX]", "save the kernel's code and symbols beside the output",
		  PP_OPTION_TEXT, &options->kcore },
		PP_EMBED_OPTIONS(&options->embed),
		PP_OUTPUT_OPTIONS(&options->output),
		{ "quiet", 'q', NULL, "say only what fails; notes stay in the stream",
		  PP_OPTION_FLAG, &options->output.quiet },
		{ 0 },
	};
	const struct pp_command command = {
		"[[--] COMMAND [ARG...]]",
		"Record a command, running processes or the whole machine, and write the stream.",
		{ event_table, sample_table, output_table },
		true
	};

	return pp_parse_options(&command, argc, argv);
}

void parse_options(struct recording_options *options, int argc, char **argv)
{
	struct pp_sampling *sampling = &options->sampling;
	bool callers = false, any_branch = false;
	const struct pp_option sample_table[] = {
		{ "freq", 'F', "HZ", "samples a second (4000)", PP_OPTION_CALL,
		  &sampling->frequency, .parse = parse_frequency },
		{ "count", 'c', "N", "one sample every N events", PP_OPTION_CALL, &sampling->period,
		  .parse = parse_positive },
		{ "callers", 'g', NULL, "record call stacks, by the best method", PP_OPTION_FLAG,
		  &callers },
		{ "call-graph", 0, "METHOD", "the same by bpf, fp, dwarf[,SIZE] or lbr",
		  PP_OPTION_CALL, &sampling->call_graph, .parse = pp_parse_call_graph },
		{ "branch-any", 'b', NULL, "record the last branches taken", PP_OPTION_FLAG,
		  &any_branch },
		{ "branch-filter", 'j', "KINDS", "the same, for some kinds of branch",
		  PP_OPTION_CALL, &sampling->branches, .parse = pp_parse_branch_filter },
		{ "data", 'd', NULL, "record data addresses and sources", PP_OPTION_FLAG,
		  &sampling->data },
		{ "phys-data", 0, NULL, "record physical addresses", PP_OPTION_FLAG,
		  &sampling->phys_data },
		{ "data-page-size", 0, NULL, "record the size of the data's page", PP_OPTION_FLAG,
		  &sampling->data_page_size },
		{ "code-page-size", 0, NULL, "record the size of the code's page", PP_OPTION_FLAG,
		  &sampling->code_page_size },
		{ "weight", 'W', NULL, "record each sample's cost", PP_OPTION_FLAG,
		  &sampling->weight },
		{ "transaction", 0, NULL, "record why transactions abort", PP_OPTION_FLAG,
		  &sampling->transaction },
		{ "intr-regs", 'I', "[=REGS]", "record registers at the interrupt", PP_OPTION_CALL,
		  &sampling->intr_regs, .parse = pp_parse_registers },
		{ "user-regs", 0, "[=REGS]", "record the registers of user space", PP_OPTION_CALL,
		  &sampling->user_regs, .parse = pp_parse_registers },
		{ "all-cgroups", 0, NULL, "record each sample's cgroup", PP_OPTION_FLAG,
		  &sampling->cgroups },
		{ "switch-events", 0, NULL, "record context switches", PP_OPTION_FLAG,
		  &sampling->switches },
		{ "all-user", 0, NULL, "sample only user space", PP_OPTION_FLAG,
		  &sampling->all_user },
		{ "all-kernel", 0, NULL, "sample only the kernel", PP_OPTION_FLAG,
		  &sampling->all_kernel },
		{ 0 },
	};

	*options = (struct recording_options){ .output.format = PP_OUTPUT_AUTOMATIC, .argv = argv };

	const struct pp_operands operands = parse_with(options, sample_table, argc, argv);

	options->command = operands.count ? operands.names : NULL;
	if (callers && !sampling->call_graph.mode)
		sampling->call_graph.mode = PP_CALL_GRAPH_BEST;
	if (any_branch)
		sampling->branches |= PERF_SAMPLE_BRANCH_ANY;
	if (options->memory_ops)
		sampling->data = sampling->weight = true;
	if (options->kcore && !*options->kcore) {
		options->kcore = options->output.path;
		if (!options->kcore || !strcmp(options->kcore, "-"))
			pp_usage_error("--kcore needs -o FILE, or --kcore=PREFIX");
	}
	if (options->embed)
		pp_output_for_embedding(&options->output);
	check(options);
	if (options->children)
		pp_target_add_descendants(&options->target);
}

void free_options(struct recording_options *options)
{
	PP_VEC_FREE(&options->events.list);
	pp_numbers_free(&options->target.pids);
	pp_numbers_free(&options->target.tids);
	pp_numbers_free(&options->target.cpus);
}
