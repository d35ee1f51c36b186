#include "alternate.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"
#include "cli/shell.h"
#include "cli/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	LEAST_PAIRS = 6, /* of sampled runs, before a verdict is settled */
	LOG_SHOWN = 4096,
	NOT_FOUND = 127, /* as in a shell */
};

static const char *const option_names[] = { "--base-from", "--new-from" };

static int open_temporary(void)
{
	struct pp_error error;
	const int fd = pp_open_temporary(&error);

	if (fd < 0)
		pp_die(PP_EXIT_FAILED, "%s", error.text);
	return fd;
}

/* The other tools may lie beside this one, and not on the PATH. */
static void extend_path(void)
{
	const char *self = pp_tool_path("histo-diff"), *path = getenv("PATH");

	if (*self == '/')
		setenv("PATH",
		       pp_format("%s:%.*s", path ? path : "/usr/bin:/bin",
				 (int)(pp_basename(self) - self), self),
		       1);
}

/* Without pipefail, a stage that failed would leave a cheaper profile. */
static _Noreturn void exec_command(const char *command, int output, int log)
{
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(log, STDERR_FILENO);
	extend_path();
	execlp("bash", "bash", "-o", "pipefail", "-c", command, NULL);
	pp_say("cannot run bash: %s", strerror(errno));
	_exit(NOT_FOUND);
}

static void show_end_of_log(int log)
{
	const off_t size = lseek(log, 0, SEEK_END), shown = PP_MIN(size, LOG_SHOWN);
	struct pp_buf text = { 0 };

	if (size > 0 && pp_read_at(log, &text, (size_t)shown, (uint64_t)(size - shown)) == 0) {
		pp_buf_c_string(&text);
		for (char *rest = (char *)text.data, *line; (line = strsep(&rest, "\n"));)
			if (*line)
				pp_say("> %s", line);
	}
	pp_buf_free(&text);
}

/* bash would hold a signal back until its pipeline had ended, so the stages get it too. */
static void pass_on(pid_t shell, int number)
{
	char *path = pp_format("/proc/%d/task/%d/children", shell, shell);
	struct pp_buf stages = { 0 };
	int64_t stage;

	if (pp_read_file(path, &stages) < 0)
		stages.size = 0;
	kill(shell, number);
	pp_buf_c_string(&stages);
	for (char *rest = (char *)stages.data, *word; (word = strsep(&rest, " "));)
		if (pp_parse_i64(word, &stage) && stage > 0)
			kill((pid_t)stage, number);
	pp_buf_free(&stages);
	free(path);
}

/* Returns its wait status. Ctrl-C or SIGTERM ends both the command and this tool. */
static int run_command(const char *command, int output, int log)
{
	sigset_t awaited, before;
	siginfo_t info;
	int status = 0;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, SIGINT);
	sigaddset(&awaited, SIGTERM);
	sigprocmask(SIG_BLOCK, &awaited, &before);

	const pid_t pid = fork();

	if (pid < 0)
		pp_die(PP_EXIT_FAILED, "cannot start a command: %s", strerror(errno));
	if (!pid) {
		sigprocmask(SIG_SETMASK, &before, NULL);
		exec_command(command, output, log);
	}
	while (!waitpid(pid, &status, WNOHANG)) {
		const int number = sigwaitinfo(&awaited, &info);

		if (number != SIGINT && number != SIGTERM)
			continue;
		if (info.si_code != SI_KERNEL) /* a typed Ctrl-C has reached them all */
			pass_on(pid, number);
		if (number == SIGTERM) {
			sigprocmask(SIG_SETMASK, &before, NULL);
			raise(number);
		}
		pp_die(PP_EXIT_FAILED, "interrupted");
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	return status;
}

/* The profile is read only once the command has ended, so that reading does not disturb it. */
static void add_run(struct runs *runs, enum pp_side side)
{
	const volatile sig_atomic_t *stop = pp_catch_interrupt();
	const int output = open_temporary(), log = open_temporary();
	const int status = run_command(runs->settings->commands[side], output, log);

	if (*stop)
		pp_die(PP_EXIT_FAILED, "interrupted");
	if (status) {
		show_end_of_log(log);
		pp_die(PP_EXIT_FAILED, "the command of %s failed with %s %d", option_names[side],
		       WIFEXITED(status) ? "status" : "signal",
		       WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	}
	if (lseek(output, 0, SEEK_END) <= 0)
		pp_die(PP_EXIT_FAILED,
		       "the command of %s wrote no profile; give a pipeline such as 'pcap-record -- ./bench | symbolize'",
		       option_names[side]);

	char *path = pp_format("/dev/fd/%d", output);

	runs_read(runs, path, option_names[side], side);
	free(path);
	close(output);
	close(log);
}

static bool is_all_exact(const struct pp_comparison *comparison)
{
	for (size_t i = 0; i < comparison->events.list.count; i++)
		if (!pp_compared_is_exact(&comparison->events.list.items[i]))
			return false;
	return true;
}

/* Which goes first follows the Thue-Morse sequence, so that neither drift nor a rhythm favours one.
 */
static void add_pair(struct runs *runs, size_t pair)
{
	const enum pp_side first = __builtin_parityll(pair) ? PP_NEW : PP_BASE;

	pp_comparison_reserve(&runs->comparison, PP_SIDES * (pair + 1));
	add_run(runs, first);
	add_run(runs, pp_other_side(first));
}

void alternate(struct runs *runs, struct pp_judgement *judgement)
{
	const uint64_t start = pp_clock_now(CLOCK_MONOTONIC);
	size_t pairs = 0;

	signal(SIGCHLD, SIG_DFL);
	for (size_t look = 1;;) {
		add_pair(runs, pairs++);

		const uint64_t spent = pp_clock_now(CLOCK_MONOTONIC) - start;
		const bool last = spent + spent / pairs > runs->settings->budget;

		if (pairs < look && !last)
			continue;
		runs_judge(runs, judgement);

		const bool settled =
			judgement->settled && (pairs >= LEAST_PAIRS || judgement->refused ||
					       is_all_exact(&runs->comparison));

		if (settled || last) {
			pp_notes_addf(
				&judgement->notes, settled ? PP_LEVEL_INFO : PP_LEVEL_WARNING,
				settled ? "settled" : "budget-spent", 0,
				"%s after %zu %s of runs in %.1f s%s",
				settled ? "the verdict was clear" : "the time budget ended", pairs,
				pairs == 1 ? "pair" : "pairs", (double)spent / PP_SECOND,
				settled ? "" : ", so a small regression may have gone unseen");
			return;
		}
		pp_judgement_free(judgement);
		look = PP_MAX(pairs + pairs / 4, LEAST_PAIRS);
	}
}
