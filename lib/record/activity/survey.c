#include "record/activity/survey.h"

#include "base/file.h"
#include "record/activity/state.h"
#include "record/capture/existing.h"
#include "record/ebpf/object.h"
#include "record/stacks/stacks.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	PIECE = 4096, /* no page is smaller */
	STACK_PIECES = 16,
};

PP_BPF_EMBED(registers);

struct survey {
	struct pp_tracker *tracker;
	struct pp_buf registers; /* of struct pp_thread_registers */
	struct pp_map by_tid;    /* -> 1 + index */
	uint8_t stack[STACK_PIECES * PIECE];
};

/* What /proc/PID/syscall says of a thread that is not running. */
struct stop {
	int32_t number;
	uint64_t arguments[PP_SYSCALL_ARGUMENTS], sp, ip;
	bool hidden, is_32_bit;
};

/* /proc lacks the frame pointer, which some code needs to be unwound. BPF, if it may run, has it.
 */
static void list_registers(struct survey *survey)
{
	struct pp_bpf bpf = { 0 };
	struct pp_error ignored;
	int fd = -1;

	if (pp_bpf_load(&bpf, PP_BPF_IMAGE(registers), &(const char *){ "list_" }, 1, &ignored) ==
		    0 &&
	    pp_bpf_attach(&bpf, &(struct pp_numbers){ 0 }, &ignored) == 0)
		fd = bpf_iter_create(bpf_link__fd(bpf.links.items[0]));
	for (ssize_t size;
	     fd >= 0 && (size = read(fd, pp_buf_room(&survey->registers, PIECE), PIECE)) > 0;)
		survey->registers.size += (size_t)size;
	if (fd >= 0)
		close(fd);
	pp_bpf_close(&bpf);

	const struct pp_thread_registers *threads = (const void *)survey->registers.data;

	for (size_t i = 0; i < survey->registers.size / sizeof(*threads); i++)
		*pp_map_at(&survey->by_tid, threads[i].tid, 0) = i + 1;
}

static bool runs_32_bit_program(int32_t tid)
{
	char *path = pp_format("/proc/%d/exe", tid);
	const int fd = pp_open_regular(path);
	uint8_t ident[EI_NIDENT];
	const bool known = fd >= 0 && pp_read_into(fd, ident, sizeof(ident), 0) == 0;

	if (fd >= 0)
		close(fd);
	free(path);
	return known && ident[EI_CLASS] == ELFCLASS32;
}

/* "NUMBER ARGUMENT... SP IP", "-1 SP IP" or "running". */
static struct stop read_stop(int32_t tid)
{
	struct stop stop = { PP_NO_SYSCALL };
	char *text = pp_read_proc(tid, "syscall"), *at = text;

	stop.hidden = !text && (errno == EACCES || errno == EPERM);
	if (text && *text != 'r') {
		stop.number = (int32_t)strtol(text, &at, 10);
		for (size_t i = 0; stop.number != PP_NO_SYSCALL && i < PP_SYSCALL_ARGUMENTS; i++)
			stop.arguments[i] = strtoull(at, &at, 16);
		stop.sp = strtoull(at, &at, 16);
		stop.ip = strtoull(at, &at, 16);
	}
	stop.is_32_bit =
		sizeof(long) == 8 && stop.ip && stop.ip <= UINT32_MAX && runs_32_bit_program(tid);
	if (stop.is_32_bit && (uint32_t)stop.number < PP_SYSCALL_LIMIT)
		stop.number += PP_SYSCALL_32_BIT;
	free(text);
	return stop;
}

/* As much as can be read: the kernel stops at the first piece that fails. */
static struct pp_bytes read_memory(struct survey *survey, int32_t tid, uint64_t address,
				   size_t count)
{
	struct iovec local = { survey->stack, sizeof(survey->stack) }, pieces[STACK_PIECES];

	for (size_t i = 0; i < count; i++) {
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's */
		pieces[i] = (struct iovec){ (void *)(uintptr_t)address, PIECE - address % PIECE };
		address += pieces[i].iov_len;
	}

	const ssize_t size = process_vm_readv(tid, &local, 1, pieces, count, 0);

	return (struct pp_bytes){ survey->stack, size > 0 ? (size_t)size : 0 };
}

static struct pp_user_dump read_dump(struct survey *survey, int32_t tid, const struct stop *stop)
{
	const struct pp_thread_registers *threads = (const void *)survey->registers.data;
	const uint64_t link = pp_map_get(&survey->by_tid, (uint32_t)tid, 0);
	struct pp_user_dump dump = { 0 };

	if (link)
		dump = pp_user_dump_of_pt_regs(threads[link - 1].words, dump.bytes);
	if (pp_user_dump_place(&dump).ip != stop->ip || pp_user_dump_place(&dump).sp != stop->sp)
		dump = pp_user_dump_at(stop->ip, stop->sp, stop->arguments[1], stop->is_32_bit);
	dump.bytes = read_memory(survey, tid, stop->sp, STACK_PIECES);
	return dump;
}

static void read_file_name(struct survey *survey, int32_t tid, const struct stop *stop,
			   struct pp_buf *name)
{
	const enum pp_syscall_file file = pp_syscall_file_of(stop->number);

	if (file >= PP_FILE_PATH) {
		const struct pp_bytes path =
			read_memory(survey, tid, stop->arguments[file == PP_FILE_PATH_AT], 2);

		pp_buf_add(name, path.data, PP_MIN(path.size, (size_t)PP_ACTIVITY_TEXT));
	} else if (file != PP_FILE_NONE) {
		char *link = pp_format("/proc/%d/fd/%d", tid, (int)stop->arguments[0]);
		const ssize_t size = readlink(link, (char *)pp_buf_room(name, PATH_MAX), PATH_MAX);

		name->size = size > 0 ? (size_t)size : 0;
		free(link);
	}
}

static void push_asleep(struct survey *survey, struct pp_activity head)
{
	struct pp_tracker *tracker = survey->tracker;
	const struct stop stop = read_stop(head.tid);
	char *stack = tracker->config.off_cpu ? pp_read_proc(head.tid, "stack") : NULL;
	struct pp_buf frames = { 0 }, file = { 0 };
	struct pp_user_dump dump;

	pp_kernel_stacks_parse(&tracker->kernel_stacks, stack, &frames);
	if (tracker->config.syscalls)
		read_file_name(survey, head.tid, &stop, &file);
	if (stop.ip)
		dump = read_dump(survey, head.tid, &stop);
	if (stop.hidden && !tracker->config.stackless)
		pp_notes_addf(
			&tracker->notes, PP_LEVEL_WARNING, "hidden-stacks", 1,
			"threads that were waiting already do not show where; that needs CAP_SYS_PTRACE");
	head.type = PP_ACTIVITY_ASLEEP;
	head.subject = stop.ip ? stop.number : PP_NO_SYSCALL;
	/* If it has stirred by this time, all this is ignored. */
	head.time = pp_stacks_walk_asleep(tracker->config.walks,
					  (struct pp_thread){ head.pid, head.tid },
					  stop.ip ? &dump : NULL);
	pp_tracker_push(tracker, &(struct pp_activity_parts){ head,
							      { (const uint8_t *)stop.arguments,
								sizeof(stop.arguments) },
							      pp_buf_view(&frames),
							      pp_buf_view(&file),
							      stop.ip ? &dump : NULL });
	pp_buf_free(&frames);
	pp_buf_free(&file);
	free(stack);
}

/* /proc/PID/stat reads "TID (NAME) STATE ...". */
static void push_thread(struct survey *survey, int32_t tid, uint64_t time)
{
	struct pp_tracker *tracker = survey->tracker;
	char *stat = pp_read_proc(tid, "stat");
	const char *open = stat ? strchr(stat, '(') : NULL,
		   *close = open ? strrchr(open, ')') : NULL;
	const struct pp_activity head = {
		time, .pid = pp_process_of(tid), .tid = tid, .type = PP_ACTIVITY_FOUND,
		.value = tracker->config.off_cpu
				 ? pp_throttling_group_of(&tracker->throttling, tid, 0)
				 : 0
	};

	if (close && close[1] && !strchr("ZX", close[2]) && head.pid >= 0) {
		pp_tracker_push(tracker, &(struct pp_activity_parts){
						 head, .text = { (const uint8_t *)open + 1,
								 (size_t)(close - open - 1) } });
		if (close[2] != 'R')
			push_asleep(survey, head);
	}
	free(stat);
}

void pp_tracker_survey(struct pp_tracker *tracker, const struct pp_numbers *tids, uint64_t time)
{
	struct survey *survey = pp_alloc(1, sizeof(*survey));

	survey->tracker = tracker;
	list_registers(survey);
	for (size_t i = 0; i < tids->list.count; i++)
		push_thread(survey, tids->list.items[i], time);
	for (size_t i = 0; i < tracker->tasks.count; i++) {
		const struct pp_task *task = tracker->tasks.items[i];

		if (task->state != PP_TASK_ENDED && !pp_numbers_has(tids, task->tid))
			push_thread(survey, task->tid, time);
	}
	pp_buf_free(&survey->registers);
	pp_map_free(&survey->by_tid);
	free(survey);
}
