#include "run.h"

#include "cli/message.h"
#include "tools.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	SIGNALLED = 128 /* a shell adds the signal's number to this */
};

struct child {
	pid_t pid; /* 0 once it has ended */
	const char *tool;
	int status;
};

struct job {
	PP_VEC(struct child) children; /* each after those that it reads from */
	sigset_t old_mask;
};

static void start_pipeline(struct job *job, const struct pipeline *pipeline, int output);

static void open_pipe(int ends[2])
{
	if (pipe2(ends, O_CLOEXEC) < 0)
		pp_die(PP_EXIT_FAILED, "cannot make a pipe: %s", strerror(errno));
}

/* Returns the descriptor that it can be read from. */
static int start_substitution(struct job *job, const struct pipeline *pipeline)
{
	int ends[2];

	open_pipe(ends);
	start_pipeline(job, pipeline, ends[1]);
	close(ends[1]);
	return ends[0];
}

static void start_stage(struct job *job, const struct stage *stage, int input, int output)
{
	const size_t count = stage->words.count;
	char **argv = pp_alloc(count + 1, sizeof(*argv));
	PP_VEC(int) inherited = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct word word = stage->words.items[i];

		if (word.substitution)
			PP_VEC_PUSH(&inherited, start_substitution(job, word.substitution));
		argv[i] = word.substitution
				  ? pp_format("/dev/fd/%d", inherited.items[inherited.count - 1])
				  : pp_strdup(word.text);
	}

	const pid_t pid = fork();

	if (pid < 0)
		pp_die(PP_EXIT_FAILED, "cannot start %s: %s", argv[0], strerror(errno));
	if (!pid) {
		dup2(input, STDIN_FILENO);
		dup2(output, STDOUT_FILENO);
		for (size_t i = 0; i < inherited.count; i++)
			fcntl(inherited.items[i], F_SETFD, 0);
		sigprocmask(SIG_SETMASK, &job->old_mask, NULL);
		exec_tool(argv);
	}
	PP_VEC_PUSH(&job->children, (struct child){ pid, stage->words.items[0].text });
	for (size_t i = 0; i < inherited.count; i++)
		close(inherited.items[i]);
	for (size_t i = 0; i < count; i++)
		free(argv[i]);
	PP_VEC_FREE(&inherited);
	free(argv);
}

static void start_pipeline(struct job *job, const struct pipeline *pipeline, int output)
{
	int input = STDIN_FILENO;

	for (size_t i = 0; i < pipeline->stages.count; i++) {
		const bool last = i + 1 == pipeline->stages.count;
		int ends[2] = { -1, output };

		if (!last)
			open_pipe(ends);
		start_stage(job, &pipeline->stages.items[i], input, ends[1]);
		if (i)
			close(input);
		if (!last)
			close(ends[1]);
		input = ends[0];
	}
}

/* Returns whether any child is left. */
static bool reap(struct job *job)
{
	bool left = false;

	for (size_t i = 0; i < job->children.count; i++) {
		struct child *child = &job->children.items[i];

		if (child->pid && waitpid(child->pid, &child->status, WNOHANG))
			child->pid = 0;
		left |= child->pid != 0;
	}
	return left;
}

static bool is_tool(const struct child *child, const char *tool)
{
	return !strcmp(child->tool, tool);
}

static bool runs_command(const struct child *child)
{
	return is_tool(child, "pcap-record") || is_tool(child, "pcap-stat");
}

/* A recorder winds up at any of them, and the later stages then give the result. */
static void pass_on(const struct job *job, int number)
{
	const struct child *first = job->children.items;
	const bool to_recorder = first->pid && runs_command(first);

	for (const struct child *child = first; child < first + job->children.count; child++)
		if (child->pid &&
		    (!to_recorder || child == first || is_tool(child, "histo-browse")))
			kill(child->pid, number);
}

static int exit_status(const struct job *job)
{
	int status = PP_EXIT_OK;

	for (size_t i = 0; i < job->children.count; i++) {
		const struct child *child = &job->children.items[i];
		const int number = WIFSIGNALED(child->status) ? WTERMSIG(child->status) : 0;
		const int own = number ? SIGNALLED + number : WEXITSTATUS(child->status);

		if (number && number != SIGPIPE && number != SIGINT)
			pp_say("%s: %s", child->tool, strsignal(number));
		if (own == PP_EXIT_USAGE && !runs_command(child))
			return own;
		if (own && (number != SIGPIPE || i + 1 == job->children.count))
			status = own;
	}
	return status;
}

int run_pipeline(const struct pipeline *pipeline)
{
	static const int awaited[] = { SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGUSR2 };
	struct job job = { 0 };
	sigset_t signals;
	siginfo_t info;

	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	for (size_t i = 0; i < PP_COUNT(awaited); i++)
		sigaddset(&signals, awaited[i]);
	sigprocmask(SIG_BLOCK, &signals, &job.old_mask);
	start_pipeline(&job, pipeline, STDOUT_FILENO);
	while (reap(&job)) {
		const int number = sigwaitinfo(&signals, &info);

		/* A typed Ctrl-C has reached them all. */
		if (number > 0 && number != SIGCHLD &&
		    (number != SIGINT || info.si_code != SI_KERNEL))
			pass_on(&job, number);
	}

	const int status = exit_status(&job);

	PP_VEC_FREE(&job.children);
	return status;
}
