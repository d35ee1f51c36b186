#include "record/capture/lineage.h"

#include "base/map.h"
#include "record/capture/exec_watcher.h"
#include "record/capture/existing.h"

enum {
	PROGRAMS_BEFORE_SWEEP = 1024,
	PROGRAMS_OF_A_PID_MAX = 8,
	ANCESTORS_MAX = 1024,
};

static const struct pp_column_spec parent_spec = { "ppid", PP_TYPE_INT };
static const struct pp_column_spec line_spec = { "cmdline", PP_TYPE_ID, PP_STRING };

/* What a process ran from a fork or an exec on. */
struct program {
	int32_t pid, parent; /* the parent is -1 if it is not known */
	uint64_t since, ended;
	bool outside; /* not the target's, though an event of the whole machine may tell of it */
	char *line;   /* or NULL */
	pp_id line_id;
	uint32_t earlier; /* 1 + the index of the one before, with that pid */
};

struct pp_lineage {
	struct pp_defs *defs;
	struct pp_exec_watcher *watcher;
	int32_t workload;
	bool has_tasks;        /* the target is not the whole machine */
	struct pp_buf command; /* until the workload's exec */
	PP_VEC(struct program) programs;
	struct pp_map latest; /* pid -> 1 + index */
	size_t kept;
};

struct pp_lineage *pp_lineage_create(struct pp_defs *defs)
{
	struct pp_lineage *lineage = pp_alloc(1, sizeof(*lineage));

	lineage->defs = defs;
	return lineage;
}

void pp_lineage_destroy(struct pp_lineage *lineage)
{
	pp_exec_watcher_destroy(lineage->watcher);
	for (size_t i = 0; i < lineage->programs.count; i++)
		free(lineage->programs.items[i].line);
	PP_VEC_FREE(&lineage->programs);
	pp_map_free(&lineage->latest);
	pp_buf_free(&lineage->command);
	free(lineage);
}

static struct program *add(struct pp_lineage *lineage, struct program program)
{
	uint64_t *latest = pp_map_at(&lineage->latest, (uint32_t)program.pid, 0);

	program.earlier = (uint32_t)*latest;
	PP_VEC_PUSH(&lineage->programs, program);
	*latest = lineage->programs.count;
	return &lineage->programs.items[*latest - 1];
}

static struct program *look_up(struct pp_lineage *lineage, int32_t pid, bool outside)
{
	return add(lineage, (struct program){ pid, pp_parent_of(pid), .outside = outside,
					      .line = outside ? NULL : pp_read_command_line(pid) });
}

/* A process is on the same side as the nearest ancestor that we know. */
static bool is_outside(const struct pp_lineage *lineage, int32_t pid)
{
	for (int i = 0; lineage->has_tasks && pid > 0 && i < ANCESTORS_MAX; i++) {
		const uint64_t link = pp_map_get(&lineage->latest, (uint32_t)pid, 0);

		if (link)
			return lineage->programs.items[link - 1].outside;
		pid = pp_parent_of(pid);
	}
	return lineage->has_tasks;
}

/* A process that was not seen to begin is looked up. It moves when another is added. */
static struct program *program_at(struct pp_lineage *lineage, int32_t pid, uint64_t time)
{
	const uint64_t link = pp_map_get(&lineage->latest, (uint32_t)pid, 0);

	if (!link)
		return look_up(lineage, pid, is_outside(lineage, pid));

	struct program *program = &lineage->programs.items[link - 1];

	for (int i = 0; program->earlier && program->since > time && i < PROGRAMS_OF_A_PID_MAX; i++)
		program = &lineage->programs.items[program->earlier - 1];
	return program;
}

void pp_lineage_watch(struct pp_lineage *lineage, const struct pp_target *target,
		      char *const *command)
{
	lineage->watcher = pp_exec_watcher_create(target);
	lineage->workload = target->workload;
	lineage->has_tasks = pp_target_has_tasks(target);
	for (; target->workload && *command; command++)
		pp_buf_printf(&lineage->command, "%s%s", lineage->command.size ? " " : "",
			      *command);
	if (target->workload)
		add(lineage, (struct program){ target->workload, pp_parent_of(target->workload) });
	for (size_t i = 0; i < target->pids.list.count; i++)
		look_up(lineage, target->pids.list.items[i], false);
	for (size_t i = 0; i < target->tids.list.count; i++)
		look_up(lineage, pp_process_of(target->tids.list.items[i]), false);
}

/* A process whose first thread has ended may live on, and is then looked up again. */
static void drop_the_dead(struct pp_lineage *lineage, uint64_t now)
{
	const size_t count = lineage->programs.count;

	pp_map_free(&lineage->latest);
	lineage->programs.count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct program program = lineage->programs.items[i];

		if (program.ended && program.ended + PP_LINGER_NS < now)
			free(program.line);
		else
			add(lineage, program);
	}
	lineage->kept = lineage->programs.count;
}

static char *line_after_exec(struct pp_lineage *lineage, int32_t pid)
{
	char *line = NULL;

	if (!lineage->watcher || !pp_exec_watcher_take(lineage->watcher, pid, &line))
		line = pp_read_command_line(pid);
	if (pid != lineage->workload || !lineage->command.size)
		return line;
	if (!line)
		line = pp_strndup(pp_buf_c_string(&lineage->command), PP_COMMAND_LINE_MAX);
	lineage->command.size = 0;
	return line;
}

void pp_lineage_observe(struct pp_lineage *lineage, const struct pp_change *change)
{
	const struct pp_thread thread = pp_thread(lineage->defs, change->thread);
	struct program next = { thread.pid, .since = change->time };

	if (thread.pid != thread.tid || thread.pid <= 0)
		return;
	if (change->type == PP_CHANGE_FORK) {
		next.parent = pp_thread(lineage->defs, change->other).pid;

		const struct program *parent = program_at(lineage, next.parent, change->time);

		next.outside = parent->outside;
		next.line = parent->line ? pp_strdup(parent->line) : NULL;
		add(lineage, next);
	} else if (change->type == PP_CHANGE_EXEC) {
		struct program *before = program_at(lineage, thread.pid, PP_NOW);

		before->ended = change->time;
		next.parent = before->parent;
		next.outside = before->outside;
		next.line = next.outside ? NULL : line_after_exec(lineage, thread.pid);
		add(lineage, next);
	} else if (change->type == PP_CHANGE_EXIT) {
		program_at(lineage, thread.pid, PP_NOW)->ended = change->time;
	}
	if (lineage->programs.count >= 2 * lineage->kept + PROGRAMS_BEFORE_SWEEP)
		drop_the_dead(lineage, change->time);
}

void pp_lineage_annotate(struct pp_lineage *lineage, struct pp_batch *records)
{
	struct pp_column *parents = records->rows ? pp_batch_column(records, &parent_spec) : NULL;
	struct pp_column *lines = records->rows ? pp_batch_column(records, &line_spec) : NULL;

	for (size_t row = 0; parents && lines && row < records->rows; row++) {
		const pp_id thread = pp_get_id(records->col[PP_COL_THREAD], row);
		const int32_t pid = pp_thread(lineage->defs, thread).pid;

		if (pid <= 0)
			continue;

		struct program *program =
			program_at(lineage, pid, pp_get_or(records->col[PP_COL_TIME], row, PP_NOW));

		if (program->parent >= 0 && !program->outside)
			pp_set(parents, row, (uint64_t)program->parent);
		if (program->line && !program->line_id)
			program->line_id = pp_add_string(lineage->defs, program->line);
		if (program->line)
			pp_set(lines, row, program->line_id);
	}
}

void pp_lineage_forget_ids(struct pp_lineage *lineage)
{
	for (size_t i = 0; i < lineage->programs.count; i++)
		lineage->programs.items[i].line_id = 0;
}
