#include "cli/pager.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	CANNOT_RUN = 126, /* as the shell reports them */
	NOT_FOUND = 127,
};

static bool fills_screen(int fd, struct pp_bytes text)
{
	struct winsize size = { 0 };
	size_t lines = 0;

	if (ioctl(fd, TIOCGWINSZ, &size) < 0 || !size.ws_row)
		return false;
	for (size_t at = 0; at < text.size && lines < size.ws_row; at++)
		lines += text.data[at] == '\n';
	return lines >= size.ws_row;
}

/* A pager needs the keyboard, which a job in the background has not. */
static const char *choose_pager(int fd)
{
	const char *own = getenv("PERFPIPE_PAGER"), *named = own ? own : getenv("PAGER");
	const char *type = getenv("TERM");
	const pid_t foreground = tcgetpgrp(fd);

	if (named)
		return *named && strcmp(named, "cat") != 0 &&
				       (foreground < 0 || foreground == getpgrp())
			       ? named
			       : NULL;
	return foreground == getpgrp() && type && strcmp(type, "dumb") != 0
		       ? "exec less 2>/dev/null"
		       : NULL;
}

static _Noreturn void become_pager(const char *command, int input, int output)
{
	dup2(input, STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	setenv("LESS", "FRX", false); /* keep colours, and leave the text on the screen */
	setenv("LV", "-c", false);
	execl("/bin/sh", "sh", "-c", command, (char *)NULL);
	_exit(CANNOT_RUN);
}

/* Returns whether the pager ran. It may leave early, and Ctrl-C is its to deal with. */
static bool page(const char *command, int fd, struct pp_bytes text)
{
	const struct sigaction ignore = { .sa_handler = SIG_IGN };
	struct sigaction on_pipe, on_interrupt;
	int ends[2], status = 0;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return false;

	const pid_t pid = fork();

	if (!pid)
		become_pager(command, ends[0], fd);
	close(ends[0]);
	sigaction(SIGPIPE, &ignore, &on_pipe);
	sigaction(SIGINT, &ignore, &on_interrupt);

	const bool sent = pid > 0 && (pp_write_all(ends[1], text) == 0 || errno == EPIPE);

	close(ends[1]);
	while (pid > 0 && waitpid(pid, &status, 0) < 0 && errno == EINTR)
		continue;
	sigaction(SIGPIPE, &on_pipe, NULL);
	sigaction(SIGINT, &on_interrupt, NULL);
	return sent && !(WIFEXITED(status) &&
			 (WEXITSTATUS(status) == CANNOT_RUN || WEXITSTATUS(status) == NOT_FOUND));
}

int pp_write_paged(int fd, struct pp_bytes text)
{
	const char *pager = isatty(fd) && fills_screen(fd, text) ? choose_pager(fd) : NULL;

	if (pager && page(pager, fd, text))
		return 0;
	return pp_write_all(fd, text) < 0 ? errno : 0;
}
