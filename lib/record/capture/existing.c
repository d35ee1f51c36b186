#include "record/capture/existing.h"

#include "base/file.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The inode that the kernel gives its first PID namespace. */
#define FIRST_PID_NAMESPACE 0xeffffffcu

char *pp_read_proc(int tid, const char *name)
{
	char path[64];
	struct pp_buf text = { 0 };

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", tid, tid, name);
	if (pp_read_file(path, &text) < 0)
		pp_buf_free(&text);
	else
		pp_buf_c_string(&text);
	return (char *)text.data;
}

int pp_process_of(int tid)
{
	char *status = pp_read_proc(tid, "status");
	const char *line = status ? strstr(status, "\nTgid:") : NULL;
	int pid = line ? (int)strtol(line + strlen("\nTgid:"), NULL, 10) : -1;

	if (line && strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n"))
		pid = -1;
	free(status);
	return pid;
}

/* The name before it may hold anything. */
int pp_parent_of(int pid)
{
	char *stat = pp_read_proc(pid, "stat");
	const char *end = stat ? strrchr(stat, ')') : NULL;
	const int parent = end && strlen(end) > strlen(") S ")
				   ? (int)strtol(end + strlen(") S "), NULL, 10)
				   : -1;

	free(stat);
	return parent;
}

void pp_descendants_of(struct pp_numbers *found, const struct pp_numbers *pids)
{
	struct pp_numbers all = { 0 };
	const int self = getpid();

	pp_numbers_in_directory(&all, "/proc");

	int *parents = pp_alloc(all.list.count, sizeof(*parents));

	for (size_t i = 0; i < all.list.count; i++)
		parents[i] = pp_parent_of(all.list.items[i]);
	for (size_t before = SIZE_MAX; found->list.count != before;) {
		before = found->list.count;
		for (size_t i = 0; i < all.list.count; i++) {
			const int pid = all.list.items[i];

			if ((pp_numbers_has(pids, parents[i]) ||
			     pp_numbers_has(found, parents[i])) &&
			    pid != self && !pp_numbers_has(pids, pid) &&
			    !pp_numbers_has(found, pid) && pp_process_of(pid) >= 0)
				pp_numbers_add(found, pid);
		}
	}
	free(parents);
	pp_numbers_free(&all);
}

bool pp_in_pid_namespace(void)
{
	struct stat namespace;

	return stat("/proc/self/ns/pid", &namespace) == 0 &&
	       namespace.st_ino != FIRST_PID_NAMESPACE;
}

static int push_thread(const struct pp_announcer *announcer, int pid, int tid)
{
	const int32_t body[] = { pid, tid };
	char *comm = pp_read_proc(tid, "comm");

	if (!comm || !*comm) {
		free(comm);
		return 0;
	}
	comm[strlen(comm) - 1] = '\0';

	const int result = pp_announce(announcer, (struct perf_event_header){ PERF_RECORD_COMM },
				       body, sizeof(body), comm);

	free(comm);
	return result;
}

/* The one escape in a path. */
static void restore_newlines(char *path)
{
	while ((path = strstr(path, "\\012"))) {
		*path++ = '\n';
		memmove(path, path + strlen("012"), strlen(path + strlen("012")) + 1);
	}
}

/* A line reads "55d0c000-55d0d000 r-xp 00002000 fe:01 1234   /usr/bin/cat". */
static int push_mapping(const struct pp_announcer *announcer, int pid, char *line, bool with_data)
{
	struct {
		int32_t pid, tid;
		uint64_t start, size, pgoff;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t prot, flags;
	} body = { pid, pid };

	body.start = strtoull(line, &line, 16);
	if (*line != '-')
		return 0;
	body.size = strtoull(line + 1, &line, 16) - body.start;
	if (strlen(line) < sizeof(" r-xp"))
		return 0;
	body.prot = (line[1] == 'r' ? PROT_READ : 0u) | (line[2] == 'w' ? PROT_WRITE : 0u) |
		    (line[3] == 'x' ? PROT_EXEC : 0u);
	if (!(body.prot & PROT_EXEC) && !with_data)
		return 0;
	body.pgoff = strtoull(line + strlen(" r-xp"), &line, 16);
	body.major = (uint32_t)strtoul(line, &line, 16);
	body.minor = (uint32_t)strtoul(line + (*line == ':'), &line, 16);
	body.inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	restore_newlines(line);

	const uint16_t misc =
		PERF_RECORD_MISC_USER | (body.prot & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA);

	return pp_announce(announcer, (struct perf_event_header){ PERF_RECORD_MMAP2, misc }, &body,
			   sizeof(body), *line ? line : "//anon");
}

static int push_process(const struct pp_announcer *announcer, int pid, bool with_data)
{
	struct pp_numbers threads = { 0 };
	char *maps = NULL;
	bool denied = false;
	int result = 0;

	pp_threads_of(&threads, pid);
	for (size_t i = 0; result == 0 && i < threads.list.count; i++) {
		result = push_thread(announcer, pid, threads.list.items[i]);
		if (maps && *maps)
			continue;
		free(maps); /* a first thread that has exited shows none */
		maps = pp_read_proc(threads.list.items[i], "maps");
		denied = !maps && errno == EACCES;
	}
	if (denied)
		pp_notes_addf(
			pp_replay_notes(announcer->replay), PP_LEVEL_WARNING, "incomplete-mappings",
			1,
			"processes hide their mappings, so their addresses have no module; that needs CAP_SYS_PTRACE");
	for (char *rest = maps, *line; result == 0 && (line = strsep(&rest, "\n"));)
		result = push_mapping(announcer, pid, line, with_data);
	free(maps);
	pp_numbers_free(&threads);
	return result;
}

int pp_push_processes(const struct pp_announcer *announcer, const struct pp_numbers *pids,
		      bool with_data)
{
	struct pp_numbers all = { 0 };
	int result = 0;

	if (!pids) {
		pp_numbers_in_directory(&all, "/proc");
		pids = &all;
	}
	for (size_t i = 0; result == 0 && i < pids->list.count; i++)
		result = push_process(announcer, pids->list.items[i], with_data);
	pp_numbers_free(&all);
	return result;
}
