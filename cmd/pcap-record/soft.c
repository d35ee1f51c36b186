#include "soft.h"

#include "destination.h"
#include "supervisor.h"

#include "record/softpt/collector.h"
#include "record/softpt/emulator.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/personality.h>
#include <unistd.h>

struct recorder {
	char **command;
	struct pp_soft_event event;
	struct destination destination;
	struct pp_soft_channel *channel;
	int channel_fd;
	struct supervisor supervisor;
	struct pp_error error;
};

bool soft_is_event(const char *event)
{
	return pp_soft_event_matches(event);
}

static void put(void *destination, const struct pp_item *item)
{
	destination_put(destination, item);
}

/* Sends and clears them. */
static void put_notes(struct recorder *recorder, struct pp_notes *notes)
{
	for (size_t i = 0; i < notes->list.count; i++)
		put(&recorder->destination,
		    &(struct pp_item){ .type = PP_ITEM_NOTE, .note = notes->list.items[i] });
	pp_notes_free(notes);
}

/* The workload inherits the environment and, so that counts repeat, a fixed address space. */
static int spawn(struct recorder *recorder, const struct pp_soft_launch *launch)
{
	char **own_environment = environ;

	personality((unsigned int)personality(0xffffffff) | ADDR_NO_RANDOMIZE);
	environ = launch->envp.list.items;

	const int result = supervisor_prepare(&recorder->supervisor, launch->argv.list.items,
					      recorder->destination.is_stdout, &recorder->error);

	environ = own_environment;
	if (result < 0)
		return -1;
	errno = pp_workload_start(&recorder->supervisor.workload);
	return errno ? pp_fail_errno(&recorder->error, "cannot run %s", launch->argv.list.items[0])
		     : 0;
}

/* Returns 0, or the exit status for a recording that could not begin. */
static int start(struct recorder *recorder)
{
	supervisor_init(&recorder->supervisor, recorder->command);
	recorder->channel = pp_soft_channel_create(&recorder->channel_fd, &recorder->error);
	if (!recorder->channel ||
	    pp_soft_emulator_find(&recorder->channel->emulator, &recorder->error) < 0)
		return PP_EXIT_FAILED;

	struct pp_soft_launch launch =
		pp_soft_emulator_plan(&recorder->channel->emulator, recorder->command);
	int status = 0;

	if (launch.cause) {
		status = cannot_run(recorder->command[0], launch.cause, &recorder->error);
	} else if (launch.obstacle) {
		pp_error_set(&recorder->error, "soft_pt cannot trace %s: %s", recorder->command[0],
			     launch.obstacle);
		status = EXIT_CANNOT_RUN;
	} else if (spawn(recorder, &launch) < 0) {
		status = PP_EXIT_FAILED;
	}
	pp_soft_launch_free(&launch);
	return status;
}

static void begin_stream(struct recorder *recorder)
{
	const struct pp_soft_emulator *emulator = &recorder->channel->emulator;
	struct pp_meta *meta = &recorder->destination.meta;
	struct pp_notes notes = { 0 };
	char *cpu = pp_format(PP_SOFT_CPU_NAME " emulated by QEMU %u.%u", emulator->major,
			      emulator->minor);

	pp_meta_set(meta, PP_META_ARCH, "x86_64");
	pp_meta_set(meta, PP_META_CPU, cpu);
	pp_meta_set(meta, PP_META_CPUID, PP_SOFT_CPUID);
	pp_meta_set(meta, PP_META_TIME_CONV, PP_SOFT_TIME_CONV);
	destination_begin(&recorder->destination);
	pp_notes_addf(&notes, PP_LEVEL_INFO, "emulated", 0,
		      "traced on a %s; time is derived from the instruction count, at 1 ns each",
		      cpu);
	put_notes(recorder, &notes);
	free(cpu);
}

/* Returns the number of instructions traced. */
static uint64_t capture(struct recorder *recorder)
{
	struct destination *destination = &recorder->destination;
	struct pp_soft_collector *collector = pp_soft_collector_create(
		recorder->channel,
		&(struct pp_soft_config){ &recorder->event, &destination->defs,
					  &destination->reset.carry, put, destination });

	while (destination_takes_more(destination) && supervisor_goes_on(&recorder->supervisor) &&
	       pp_soft_collector_pass(collector, &recorder->error) == 0)
		continue;
	if (pp_soft_collector_finish(collector, &recorder->error) == 0 &&
	    !recorder->channel->last_process && recorder->supervisor.workload.exited &&
	    !recorder->supervisor.stopped_by)
		pp_error_set(&recorder->error, "%s could not start %s with the soft_pt plugin",
			     recorder->channel->emulator.path, recorder->command[0]);

	const uint64_t instructions = pp_soft_collector_instructions(collector);

	pp_soft_collector_destroy(collector);
	return instructions;
}

static int run(struct recorder *recorder)
{
	struct pp_notes notes = { 0 };

	supervisor_listen(&recorder->supervisor);
	begin_stream(recorder);

	char *summary = pp_format("%" PRIu64 " instructions in %s", capture(recorder),
				  recorder->event.name);

	pp_soft_channel_close(recorder->channel, recorder->channel_fd);
	supervisor_conclude(&recorder->supervisor, &notes);
	put_notes(recorder, &notes);

	const bool whole = destination_finish(&recorder->destination, &recorder->error, summary);
	const int status = supervisor_await(&recorder->supervisor);

	free(summary);
	return whole ? status : PP_EXIT_FAILED;
}

int soft_record(const char *event, char **command, char **argv,
		const struct pp_output_options *output, enum pp_embed_level embed)
{
	struct recorder recorder = { .command = command };

	if (pp_soft_event_parse(&recorder.event, event, &recorder.error) < 0)
		pp_usage_error("%s", recorder.error.text);
	destination_open(&recorder.destination, output, argv);
	recorder.destination.embed = embed;

	int status = start(&recorder);

	if (status) {
		pp_say("%s", recorder.error.text);
		destination_abandon(&recorder.destination);
		if (recorder.channel)
			pp_soft_channel_close(recorder.channel, recorder.channel_fd);
	} else {
		status = run(&recorder);
	}
	destination_deinit(&recorder.destination);
	return status;
}
