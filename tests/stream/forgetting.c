/* What is kept about processes that have ended. */
#include "../support/unit.h"

#include "record/capture/task_filter.h"

#define SECOND UINT64_C(1000000000)

enum {
	CODE = 0x400000
};

struct machine {
	struct pp_defs defs;
	struct pp_history *history;
	struct pp_task_filter screen;
};

static void start(struct machine *machine, bool keep_past)
{
	*machine = (struct machine){ .screen = { .defs = &machine->defs, true, true, true } };
	pp_defs_init(&machine->defs);
	machine->history = pp_history_create(&machine->defs, keep_past);
}

static void stop(struct machine *machine)
{
	pp_task_filter_free(&machine->screen);
	pp_history_destroy(machine->history);
	pp_defs_deinit(&machine->defs);
}

/* A fork's parent is process 1, or for a thread its own process. */
static void apply(struct machine *machine, enum pp_change_type type, int32_t pid, int32_t tid,
		  uint64_t time)
{
	struct pp_defs *defs = &machine->defs;
	const int32_t parent = pid == tid ? 1 : pid;
	const struct pp_change change = {
		type,
		time,
		PP_NO_CPU,
		pp_add_thread(defs, (struct pp_thread){ pid, tid }),
		pp_add_thread(defs, (struct pp_thread){ parent, parent }),
		type == PP_CHANGE_MAP ? pp_add_mapping(defs, (struct pp_mapping){ .start = CODE,
										  .end = 2 * CODE,
										  .pid = pid })
				      : 0,
	};

	pp_history_apply(machine->history, &change);
	pp_task_filter_observe(&machine->screen, &change);
}

static void spawn(struct machine *machine, int32_t pid, uint64_t time)
{
	apply(machine, PP_CHANGE_FORK, pid, pid, time);
	apply(machine, PP_CHANGE_MAP, pid, pid, time);
}

static bool is_known(struct machine *machine, int32_t pid)
{
	return pp_history_mapping(machine->history, pid, CODE, PP_NOW);
}

static void a_process_lasts_a_little_longer_than_its_last_thread(void)
{
	struct machine machine;

	start(&machine, false);
	spawn(&machine, 10, SECOND);
	apply(&machine, PP_CHANGE_FORK, 10, 11, SECOND);
	apply(&machine, PP_CHANGE_EXIT, 10, 10, 2 * SECOND);
	pp_history_forget(machine.history, 100 * SECOND);
	CHECK(is_known(&machine, 10));
	apply(&machine, PP_CHANGE_EXIT, 10, 11, 100 * SECOND);
	pp_history_forget(machine.history, 101 * SECOND);
	CHECK(is_known(&machine, 10));
	pp_history_forget(machine.history, 103 * SECOND);
	CHECK(!is_known(&machine, 10));
	stop(&machine);
}

static void a_thread_that_called_exec_does_not_keep_its_process(void)
{
	struct machine machine;

	start(&machine, false);
	spawn(&machine, 10, SECOND);
	apply(&machine, PP_CHANGE_FORK, 10, 11, SECOND);
	apply(&machine, PP_CHANGE_EXIT, 10, 10, 2 * SECOND);
	apply(&machine, PP_CHANGE_EXEC, 10, 10, 2 * SECOND);
	apply(&machine, PP_CHANGE_MAP, 10, 10, 2 * SECOND);
	pp_history_forget(machine.history, 50 * SECOND);
	CHECK(is_known(&machine, 10));
	apply(&machine, PP_CHANGE_EXIT, 10, 10, 50 * SECOND);
	pp_history_forget(machine.history, 100 * SECOND);
	CHECK(!is_known(&machine, 10));
	stop(&machine);
}

static void a_long_wait_keeps_the_past_of_the_living_only(void)
{
	struct machine machine;

	start(&machine, true);
	spawn(&machine, 10, SECOND);
	spawn(&machine, 20, SECOND);

	const pp_id first = pp_history_mapping(machine.history, 10, CODE, PP_NOW);

	apply(&machine, PP_CHANGE_EXIT, 20, 20, 5 * SECOND);
	apply(&machine, PP_CHANGE_EXEC, 10, 10, 100 * SECOND);
	pp_history_forget_for_spans(machine.history, 2 * SECOND);
	CHECK(first && pp_history_mapping(machine.history, 10, CODE, 2 * SECOND) == first);
	CHECK(!is_known(&machine, 20));
	stop(&machine);
}

static void many_short_lives_leave_stale_definitions_and_little_else(void)
{
	struct machine machine;

	start(&machine, false);
	for (int32_t pid = 2; pid < 20000; pid++)
		spawn(&machine, pid, SECOND);
	pp_history_forget(machine.history, 10 * SECOND);
	CHECK(!pp_history_defs_are_stale(machine.history));
	for (int32_t pid = 20000; pid < 100000; pid++) {
		const uint64_t time = (uint64_t)pid * SECOND / 100;

		spawn(&machine, pid, time);
		apply(&machine, PP_CHANGE_EXIT, pid, pid, time);
	}
	CHECK(pp_history_has_grown(machine.history));
	pp_history_forget(machine.history, 1000 * SECOND);
	CHECK(!pp_history_has_grown(machine.history));
	CHECK(pp_history_defs_are_stale(machine.history) && is_known(&machine, 2));
	CHECK(machine.screen.tasks.entries.count < 50000);
	stop(&machine);
}

int main(void)
{
	RUN(a_process_lasts_a_little_longer_than_its_last_thread);
	RUN(a_thread_that_called_exec_does_not_keep_its_process);
	RUN(a_long_wait_keeps_the_past_of_the_living_only);
	RUN(many_short_lives_leave_stale_definitions_and_little_else);
	return 0;
}
