#include "cli/bus_error.h"

#include "cli/message.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* Without stdio, which a handler cannot use. What does not fit is dropped. */
static bool read_line(int fd, char *line, size_t size)
{
	size_t length = 0;

	for (char byte; read(fd, &byte, 1) == 1 && byte != '\n';)
		if (length + 1 < size)
			line[length++] = (char)((unsigned char)byte < ' ' ? '?' : byte);
	line[length] = '\0';
	return length;
}

static struct iovec piece(const char *text)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): writev only reads */
	return (struct iovec){ (void *)(uintptr_t)text, strlen(text) };
}

void pp_explain_bus_error(const void *address)
{
	const int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
	char line[PATH_MAX], *rest;

	/* "START-END PERMISSIONS OFFSET DEVICE INODE PATH" */
	while (read_line(maps, line, sizeof(line))) {
		if ((uintptr_t)address < strtoull(line, &rest, 16) ||
		    (uintptr_t)address >= strtoull(rest + 1, NULL, 16) || !strchr(rest, '/'))
			continue;

		const struct iovec message[] = {
			piece(pp_tool_name()), piece(": "), piece(strchr(rest, '/')),
			piece(": the file was cut short while it was being read; run again once it is whole\n")
		};

		(void)!writev(STDERR_FILENO, message, PP_COUNT(message));
		_exit(PP_EXIT_FAILED);
	}
	close(maps);
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (info->si_code == BUS_ADRERR)
		pp_explain_bus_error(info->si_addr);
	signal(number, SIG_DFL);
	raise(number);
}

void pp_catch_bus_error(void)
{
	sigaction(SIGBUS,
		  &(struct sigaction){ .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO },
		  NULL);
}
