#include "progress.h"

#include "base/clock.h"
#include "cli/message.h"

#include <stdio.h>
#include <unistd.h>

#define FIRST_DELAY PP_SECOND
#define INTERVAL (PP_SECOND / 4)
#define ERASE_LINE "\r\033[K"

struct progress progress_start(int output_fd)
{
	return (struct progress){ .wanted = isatty(STDERR_FILENO) && !isatty(output_fd),
				  .due = pp_clock_now(CLOCK_MONOTONIC) + FIRST_DELAY };
}

/* The cursor is left at the start of the line, so that a later tool's output covers it. */
void progress_add(struct progress *progress, size_t bytes)
{
	progress->bytes += bytes;
	if (!progress->wanted || pp_clock_now(CLOCK_MONOTONIC) < progress->due)
		return;
	fprintf(stderr, ERASE_LINE "%s: %.1f MB of trace decoded\r", pp_tool_name(),
		(double)progress->bytes / 1e6);
	progress->shown = true;
	progress->due = pp_clock_now(CLOCK_MONOTONIC) + INTERVAL;
}

void progress_erase(struct progress *progress)
{
	if (progress->shown)
		fputs(ERASE_LINE, stderr);
	progress->shown = false;
}
