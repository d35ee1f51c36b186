#include "backlog.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/io/spool.h"
#include "base/thread_pool.h"
#include "cli/message.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#define PAUSE_NS (PP_SECOND / 50)
#define SILENT_NS (15 * PP_SECOND)
#define AFTER_END_NS PP_SECOND /* for a process that the same Ctrl-C is ending */
#define BACKLOG_MAX (UINT64_C(4) << 30)

enum {
	SPOOL_MEMORY = 16 << 20,
	READ_SIZE = 64 << 10,
};

/* After a failure here, the reader sees a stream that was cut, and says so. */
static void *take_input(void *context)
{
	struct backlog *backlog = context;
	uint8_t bytes[READ_SIZE];

	while (poll(&(struct pollfd){ backlog->source, POLLIN }, 1, -1) > 0) {
		const ssize_t size = read(backlog->source, bytes, sizeof(bytes));

		if (size < 0 && errno == EAGAIN)
			continue;
		if (size <= 0 || pp_write_all(pp_spool_fd(backlog->spool),
					      (struct pp_bytes){ bytes, (size_t)size }) < 0)
			break;
		backlog->received += (uint64_t)size;
	}
	backlog->ended = pp_clock_now(CLOCK_MONOTONIC);

	const int failure = pp_spool_close(backlog->spool);

	if (failure)
		pp_say("cannot keep the input while waiting: %s", strerror(failure));
	close(backlog->sink);
	return NULL;
}

static void start(struct backlog *backlog)
{
	pthread_t thread;
	int ends[2];

	backlog->started = true;
	backlog->source = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (backlog->source < 0 || pipe2(ends, O_CLOEXEC) < 0 || dup2(ends[0], STDIN_FILENO) < 0 ||
	    !(backlog->spool = pp_spool_create(backlog->sink = ends[1], SPOOL_MEMORY)) ||
	    (errno = pp_start_thread(&thread, take_input, backlog)))
		pp_die(PP_EXIT_FAILED, "cannot wait for JIT names: %s; give --jit-wait 0",
		       strerror(errno));
	close(ends[0]);
	pthread_detach(thread);
}

bool pause_for_jit(void *context, int32_t pid)
{
	struct backlog *backlog = context;
	const uint64_t ended = backlog->ended;

	if (!backlog->started)
		start(backlog);
	if (backlog->received > BACKLOG_MAX ||
	    (ended && pp_clock_now(CLOCK_MONOTONIC) - ended > AFTER_END_NS))
		return false;
	nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
	backlog->waited += PAUSE_NS;
	if (backlog->waited > SILENT_NS && !backlog->announced) {
		pp_say("note: output waits until process %d has written the names of its JIT code; for a live view, give --jit-wait 0",
		       pid);
		backlog->announced = true;
	}
	return true;
}
