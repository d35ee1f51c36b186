#include "record/capture/exec_watcher.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/thread_pool.h"
#include "record/capture/existing.h"
#include "record/capture/kernel_clock.h"
#include "record/capture/refusal.h"
#include "record/capture/ring.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The arguments are put in place a little after the exec is announced. */
#define RETRY_NS 100000
#define PATIENCE_NS (PP_SECOND / 25)

/* An exec that nobody has asked for by then was not the target's. */
#define KEEP_NS (30 * PP_SECOND)

enum {
	RING_PAGES = 4
};

struct exec {
	int32_t pid;
	uint64_t seen;
	char *line;
	bool settled;
};

struct pp_exec_watcher {
	PP_VEC(int) fds;
	PP_VEC(struct pp_ring) rings;
	PP_VEC(struct pollfd) waits; /* for each ring, and then for the end */
	pthread_t thread;
	bool started;

	pthread_mutex_t lock; /* of what follows, and of the rings */
	PP_VEC(struct exec) execs;
	size_t unsettled;
};

char *pp_read_command_line(int32_t pid)
{
	char *path = pp_format("/proc/%d/cmdline", pid);
	struct pp_buf line = { 0 };

	if (pp_read_file(path, &line) < 0)
		line.size = 0;
	free(path);
	while (line.size && !line.data[line.size - 1])
		line.size--;
	if (!line.size) {
		pp_buf_free(&line);
		return NULL;
	}
	if (line.size > PP_COMMAND_LINE_MAX) {
		line.size = PP_COMMAND_LINE_MAX - strlen("...");
		pp_buf_text(&line, "...");
	}
	for (size_t i = 0; i < line.size; i++)
		line.data[i] = line.data[i] ? line.data[i] : ' ';

	char *text = pp_strdup(pp_buf_c_string(&line));

	pp_buf_free(&line);
	return text;
}

static void settle(struct pp_exec_watcher *watcher, struct exec *exec)
{
	watcher->unsettled -= !exec->settled;
	exec->settled = true;
}

static void add_exec(struct pp_exec_watcher *watcher, int32_t pid, uint64_t now)
{
	/* What an earlier program of this process has not shown by now, it never will. */
	for (size_t i = watcher->execs.count; watcher->unsettled && i-- > 0;)
		if (watcher->execs.items[i].pid == pid)
			settle(watcher, &watcher->execs.items[i]);
	PP_VEC_PUSH(&watcher->execs, (struct exec){ pid, now });
	watcher->unsettled++;
}

static void read_rings(struct pp_exec_watcher *watcher, uint64_t now)
{
	for (size_t i = 0; i < watcher->rings.count; i++) {
		struct pp_ring *ring = &watcher->rings.items[i];
		struct pp_bytes bytes;

		for (pp_ring_begin(ring); pp_ring_next(ring, &bytes);) {
			struct pp_record record = pp_record_open(bytes, PP_HOST_IS_BIG_ENDIAN);

			if (record.type == PERF_RECORD_COMM &&
			    record.misc & PERF_RECORD_MISC_COMM_EXEC)
				add_exec(watcher, (int32_t)pp_cursor_u32(&record.body), now);
		}
		pp_ring_end(ring);
	}
}

static void remove_exec(struct pp_exec_watcher *watcher, size_t index)
{
	struct exec *exec = &watcher->execs.items[index];

	settle(watcher, exec);
	memmove(exec, exec + 1, (--watcher->execs.count - index) * sizeof(*exec));
}

/* A line is kept only if no further exec was announced before it had been read. */
static void catch_up(struct pp_exec_watcher *watcher)
{
	const uint64_t now = pp_kernel_now();

	read_rings(watcher, now);
	for (size_t i = watcher->execs.count; watcher->unsettled && i-- > 0;) {
		if (watcher->execs.items[i].settled)
			continue;

		char *line = pp_read_command_line(watcher->execs.items[i].pid);

		read_rings(watcher, now);

		struct exec *exec = &watcher->execs.items[i];

		if (exec->settled)
			free(line);
		else if ((exec->line = line) || now - exec->seen > PATIENCE_NS ||
			 pp_process_of(exec->pid) < 0)
			settle(watcher, exec);
	}
	while (watcher->execs.count && now - watcher->execs.items[0].seen > KEEP_NS) {
		free(watcher->execs.items[0].line);
		remove_exec(watcher, 0);
	}
}

static void *watch(void *context)
{
	struct pp_exec_watcher *watcher = context;
	struct pollfd *waits = watcher->waits.items;
	const size_t rings = watcher->rings.count;

	for (bool retry = false; !waits[rings].revents;) {
		ppoll(waits, rings + 1, retry ? &(struct timespec){ 0, RETRY_NS } : NULL, NULL);
		for (size_t i = 0; i < rings; i++)
			waits[i].fd = waits[i].revents & (POLLHUP | POLLERR) ? -1 : waits[i].fd;
		pthread_mutex_lock(&watcher->lock);
		catch_up(watcher);
		retry = watcher->unsettled;
		pthread_mutex_unlock(&watcher->lock);
	}
	return NULL;
}

/* The tasks share one ring. */
static void watch_cpu(struct pp_exec_watcher *watcher, const int *pids, size_t count, int cpu)
{
	int first = -1;

	for (size_t i = 0; i < count; i++) {
		struct pp_request request = {
			.attr = { PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY,
				  .inherit = pids[i] >= 0, .exclude_kernel = 1, .exclude_hv = 1,
				  .comm = 1, .comm_exec = 1, .watermark = 1, .wakeup_watermark = 1 }
		};
		const int fd =
			pp_request_open(&request, (struct pp_event_place){ pids[i], cpu, -1 });
		struct pp_ring ring;

		if (fd < 0)
			continue;
		PP_VEC_PUSH(&watcher->fds, fd);
		if (first >= 0) {
			ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, first);
		} else if (pp_ring_map(&ring, fd, RING_PAGES) == 0) {
			PP_VEC_PUSH(&watcher->rings, ring);
			PP_VEC_PUSH(&watcher->waits, (struct pollfd){ first = fd, POLLIN });
		}
	}
}

static bool start_thread(struct pp_exec_watcher *watcher)
{
	const int end = eventfd(0, EFD_CLOEXEC);

	if (end < 0)
		return false;
	PP_VEC_PUSH(&watcher->fds, end);
	PP_VEC_PUSH(&watcher->waits, (struct pollfd){ end, POLLIN });
	watcher->started = pp_start_thread(&watcher->thread, watch, watcher) == 0;
	return watcher->started;
}

/* Of processes that exist already, only what their first threads start is watched. */
struct pp_exec_watcher *pp_exec_watcher_create(const struct pp_target *target)
{
	struct pp_exec_watcher *watcher = pp_alloc(1, sizeof(*watcher));
	const int one = target->workload ? target->workload : -1;
	const size_t attached = target->pids.list.count;
	struct pp_numbers cpus = { 0 };

	pthread_mutex_init(&watcher->lock, NULL);
	if (!target->tids.list.count)
		pp_online_cpus(&cpus);
	for (size_t i = 0; i < cpus.list.count; i++)
		watch_cpu(watcher, attached ? target->pids.list.items : &one,
			  attached ? attached : 1, cpus.list.items[i]);
	pp_numbers_free(&cpus);
	if (watcher->rings.count && start_thread(watcher))
		return watcher;
	pp_exec_watcher_destroy(watcher);
	return NULL;
}

void pp_exec_watcher_destroy(struct pp_exec_watcher *watcher)
{
	if (!watcher)
		return;
	if (watcher->started) {
		eventfd_write(watcher->fds.items[watcher->fds.count - 1], 1);
		pthread_join(watcher->thread, NULL);
	}
	for (size_t i = 0; i < watcher->rings.count; i++)
		pp_ring_unmap(&watcher->rings.items[i]);
	for (size_t i = 0; i < watcher->fds.count; i++)
		close(watcher->fds.items[i]);
	for (size_t i = 0; i < watcher->execs.count; i++)
		free(watcher->execs.items[i].line);
	PP_VEC_FREE(&watcher->rings);
	PP_VEC_FREE(&watcher->fds);
	PP_VEC_FREE(&watcher->waits);
	PP_VEC_FREE(&watcher->execs);
	pthread_mutex_destroy(&watcher->lock);
	free(watcher);
}

bool pp_exec_watcher_take(struct pp_exec_watcher *watcher, int32_t pid, char **line)
{
	size_t i = 0;

	pthread_mutex_lock(&watcher->lock);
	catch_up(watcher);
	while (i < watcher->execs.count && watcher->execs.items[i].pid != pid)
		i++;

	const bool seen = i < watcher->execs.count;

	*line = seen ? watcher->execs.items[i].line : NULL;
	if (seen)
		remove_exec(watcher, i);
	pthread_mutex_unlock(&watcher->lock);
	return seen;
}
