#include "progress.h"

#include "cli/message.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
	FIRST_DELAY_MS = 1000,
	INTERVAL_MS = 250,
};

#define ERASE_LINE "\r\033[K"

static uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

struct progress progress_start(int output_fd)
{
	return (struct progress){ .wanted = isatty(STDERR_FILENO) && !isatty(output_fd),
				  .due = now_ms() + FIRST_DELAY_MS };
}

/* The cursor is left at the start of the line, so that a later tool's output covers it. */
void progress_add(struct progress *progress, size_t bytes)
{
	progress->bytes += bytes;
	if (!progress->wanted || now_ms() < progress->due)
		return;
	fprintf(stderr, ERASE_LINE "%s: %.1f MB of trace decoded\r", pp_tool_name(),
		(double)progress->bytes / 1e6);
	progress->shown = true;
	progress->due = now_ms() + INTERVAL_MS;
}

void progress_erase(struct progress *progress)
{
	if (progress->shown)
		fputs(ERASE_LINE, stderr);
	progress->shown = false;
}
