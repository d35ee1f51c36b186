#include "options.h"

#include "base/clock.h"
#include "cli/arguments.h"

bool command_is_target(const struct stat_options *options)
{
	const struct pp_target *target = &options->target;

	return !options->all_cpus && !target->pids.list.count && !target->tids.list.count &&
	       !target->cpus.list.count && !target->cgroup;
}

bool writes_to_stdout(const struct stat_options *options)
{
	return options->output ? !strcmp(options->output, "-") : options->format == FORMAT_STREAM;
}

bool has_file_per_run(const struct stat_options *options)
{
	return options->output && strstr(options->output, "%d");
}

static void refuse(bool wrong, const char *why)
{
	if (wrong)
		pp_usage_error("%s", why);
}

static void check(const struct stat_options *options)
{
	const struct pp_target *target = &options->target;
	const bool tasks = target->pids.list.count || target->tids.list.count;

	refuse(!options->command && command_is_target(options),
	       "no command to run, and no -p, -t, -a, -C or -G");
	refuse((options->all_cpus || target->cgroup) + !!target->pids.list.count +
			       !!target->tids.list.count >
		       1,
	       "give only one of -p, -t, and -a or -G");
	refuse(options->children && !target->pids.list.count, "--children goes with -p");
	refuse(!options->runs, "-r needs a number above 0");
	refuse(options->runs > 1 && !options->command && !options->duration,
	       "-r needs a command, or --duration");
	refuse(options->interval && (options->runs > 1 || has_file_per_run(options)),
	       "give -I or -r, not both");
	refuse(options->interval && options->interval < PP_SECOND / 1000, "-I needs at least 1ms");
	refuse(options->per_cpu && options->per_thread, "give --per-cpu or --per-thread, not both");
	refuse(options->per_thread && !tasks && !command_is_target(options),
	       "--per-thread needs a command, -p or -t");
	refuse(options->per_thread && !tasks && (options->interval || options->runs > 1),
	       "a command's threads report only as they end, and differ in each run; with -I or -r, --per-thread needs -p or -t");
}

void parse_options(struct stat_options *options, int argc, char **argv)
{
	struct pp_target *target = &options->target;
	const struct pp_option table[] = {
		{ "event", 'e', "EVENT", "what to count, as for pcap-record", PP_OPTION_LIST,
		  &options->events },
		{ "detailed", 'd', NULL, "also count the loads and misses of caches",
		  PP_OPTION_FLAG, &options->detailed },
		{ "pid", 'p', "PIDS", "count for running processes", PP_OPTION_CALL, &target->pids,
		  .parse = pp_parse_numbers },
		{ "children", 0, NULL, "with -p, also the descendants that exist already",
		  PP_OPTION_FLAG, &options->children },
		{ "tid", 't', "TIDS", "count for running threads", PP_OPTION_CALL, &target->tids,
		  .parse = pp_parse_numbers },
		{ "all-cpus", 'a', NULL, "count for the whole machine", PP_OPTION_FLAG,
		  &options->all_cpus },
		{ "cpu", 'C', "CPUS", "count all that runs on these CPUs", PP_OPTION_CALL,
		  &target->cpus, .parse = pp_parse_numbers },
		{ "cgroup", 'G', "CGROUP", "count for a cgroup", PP_OPTION_TEXT, &target->cgroup },
		{ "no-inherit", 'i', NULL, "leave out new threads and processes", PP_OPTION_FLAG,
		  &target->no_inherit },
		{ "per-cpu", 'A', NULL, "give each CPU its own rows", PP_OPTION_FLAG,
		  &options->per_cpu },
		{ "per-thread", 0, NULL, "give each thread its own rows", PP_OPTION_FLAG,
		  &options->per_thread },
		{ "repeat", 'r', "N", "run N times, and give the mean and its spread",
		  PP_OPTION_NUMBER, &options->runs },
		{ "interval", 'I', "TIME", "give the counts this often (ms without a unit)",
		  PP_OPTION_CALL, &options->interval, .parse = pp_parse_milliseconds },
		{ "delay", 'D', "TIME", "start after this long (ms without a unit)", PP_OPTION_CALL,
		  &options->delay, .parse = pp_parse_milliseconds },
		{ "duration", 0, "TIME", "stop after this long", PP_OPTION_DURATION,
		  &options->duration },
		{ "format", 0, "table|csv|tsv|ndjson|markdown|stream", "the form of the output",
		  PP_OPTION_CHOICE, &options->format },
		{ "output", 'o', "FILE", "write to FILE in place of stderr; %d numbers the runs",
		  PP_OPTION_TEXT, &options->output },
		{ 0 },
	};
	const struct pp_command command = {
		"[[--] COMMAND [ARG...]]",
		"Count events for a command, running processes or the whole machine.",
		{ table },
		true
	};

	*options = (struct stat_options){ .runs = 1, .argv = argv };

	const struct pp_operands operands = pp_parse_options(&command, argc, argv);

	options->command = operands.count ? operands.names : NULL;
	check(options);
	if (options->children)
		pp_target_add_descendants(target);
}

void free_options(struct stat_options *options)
{
	PP_VEC_FREE(&options->events.list);
	pp_numbers_free(&options->target.pids);
	pp_numbers_free(&options->target.tids);
	pp_numbers_free(&options->target.cpus);
}
