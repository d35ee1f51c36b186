/* The guest's system calls that matter to the trace. Above all execve(), which would leave QEMU. */
#include "plugin.h"

#include "base/parse.h"
#include "record/softpt/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* The numbers of x86-64, whatever the host. */
enum {
	GUEST_MMAP = 9,
	GUEST_MUNMAP = 11,
	GUEST_SIGACTION = 13,
	GUEST_MREMAP = 25,
	GUEST_SHMAT = 30,
	GUEST_EXECVE = 59,
	GUEST_KILL = 62,
	GUEST_SHMDT = 67,
	GUEST_PRCTL = 157,
	GUEST_EXECVEAT = 322,
};

enum {
	STOP_DELAY_US = 1000, /* for SIGSTOP to reach a thread on another CPU */
};

/*
 * While QEMU holds a signal for the guest it blocks every signal, even number 32, which libc lets
 * nobody else block. It will deliver the signal, and have the guest repeat its system call.
 */
#define SIGNAL_HELD (UINT64_C(1) << 31)

/* What to do when the system call returns. */
static _Thread_local struct {
	bool unmaps, renames, stops;
} pending;

uint64_t pp_qemu_swap_signal_mask(uint64_t mask)
{
	uint64_t old = 0;

	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof(mask));
	return old;
}

bool pp_qemu_read_guest(uint64_t address, void *to, size_t size)
{
	void *from = (void *)(address + pp_qemu.guest_base); /* NOLINT(performance-no-int-to-ptr) */

	return process_vm_readv(gettid(), &(struct iovec){ to, size }, 1,
				&(struct iovec){ from, size }, 1, 0) == (ssize_t)size;
}

/* Where a sandbox forbids the checked way, the guest is trusted. */
static bool read_guest(uint64_t address, void *to, size_t size)
{
	void *from = (void *)(address + pp_qemu.guest_base); /* NOLINT(performance-no-int-to-ptr) */

	if (pp_qemu_read_guest(address, to, size))
		return true;
	if (!address || (errno != EPERM && errno != ENOSYS))
		return false;
	memcpy(to, from, size);
	return true;
}

static bool read_string(uint64_t address, struct pp_soft_words *words)
{
	struct pp_buf text = { 0 };
	bool readable = true;

	for (bool ended = false; readable && !ended;) {
		const size_t size = PP_QEMU_PAGE - (address + text.size) % PP_QEMU_PAGE;
		uint8_t *room = pp_buf_room(&text, size);

		readable = read_guest(address + text.size, room, size);
		ended = readable && memchr(room, 0, size);
		text.size += size;
	}
	if (readable)
		pp_soft_words_add(words, (const char *)text.data);
	pp_buf_free(&text);
	return readable;
}

static bool read_strings(uint64_t address, struct pp_soft_words *words)
{
	PP_VEC_RESERVE(&words->list, 1)[0] = NULL;
	for (uint64_t string; address; address += sizeof(string)) {
		if (!read_guest(address, &string, sizeof(string)))
			return false;
		if (!string)
			break;
		if (!read_string(string, words))
			return false;
	}
	return true;
}

/* A path to the same file that the next emulator can still use. */
static char *lasting_path(int directory, const char *path)
{
	char *own = pp_format("/proc/%d/exe", getpid());
	const bool is_own = !strcmp(path, own) || !strcmp(path, "/proc/self/exe");

	free(own);
	if (is_own && pp_qemu.program)
		return pp_strdup(pp_qemu.program);

	char *whole =
		path[0] == '/' || directory == AT_FDCWD
			? pp_strdup(path)
			: pp_format("/proc/self/fd/%d%s%s", directory, path[0] ? "/" : "", path);

	if (!pp_starts_with(whole, "/proc/self/fd/") && !pp_starts_with(whole, "/dev/fd/"))
		return whole;

	/* The descriptor may close at the exec. A file without a name needs one that does not. */
	char *real = realpath(whole, NULL);

	if (!real)
		real = pp_format("/proc/self/fd/%d", open(whole, O_RDONLY));
	free(whole);
	return real;
}

static void report_untraced(const char *path, const char *why)
{
	char *text = pp_format(
		"runs of %s are not in the trace, nor is anything that it started: %s", path, why);

	pp_qemu_post_text(PP_SOFT_UNTRACED, text);
	free(text);
}

/* If this returns, QEMU goes on to the real execve(), which fails or runs the program natively. */
static void relaunch(const char *path, char *const *argv, char *const *envp, uint64_t mask)
{
	const struct pp_soft_emulator *emulator = &pp_qemu.channel->emulator;
	char *option = pp_format(",mask=%" PRIx64, mask);
	struct pp_soft_launch launch = pp_soft_launch_plan(emulator, path, argv, envp, option);

	if (launch.obstacle) {
		report_untraced(path, launch.obstacle);
	} else if (launch.cause == ENOEXEC || mask & SIGNAL_HELD) {
		/* The call will almost surely return. If not, the recorder misses the program. */
		pp_qemu_post_text(PP_SOFT_EXEC, path);
	} else if (!launch.cause && access(emulator->channel, R_OK | W_OK) < 0) {
		report_untraced(
			path, "a change of user, root or namespace put the recorder out of reach");
	} else if (!launch.cause) {
		pp_qemu_post_text(PP_SOFT_EXEC, path);
		execve(emulator->path, launch.argv.list.items, launch.envp.list.items);
	}
	pp_soft_launch_free(&launch);
	free(option);
}

static void on_exec(int directory, uint64_t path_address, uint64_t argv_address,
		    uint64_t envp_address)
{
	struct pp_soft_words name = { 0 }, argv = { 0 }, envp = { 0 };
	/* A signal that QEMU caught now would be lost. The next plugin restores the mask. */
	const uint64_t mask = pp_qemu_swap_signal_mask(UINT64_MAX);

	if (pp_soft_channel_is_open(pp_qemu.channel) && read_string(path_address, &name) &&
	    read_strings(argv_address, &argv) && read_strings(envp_address, &envp)) {
		char *path = lasting_path(directory, name.list.items[0]);

		relaunch(path, argv.list.items, envp.list.items, mask);
		free(path);
	}
	pp_soft_words_free(&name);
	pp_soft_words_free(&argv);
	pp_soft_words_free(&envp);
	pp_qemu_swap_signal_mask(mask);
}

static void on_sigaction(uint64_t action)
{
	uint64_t handler;

	if (action && read_guest(action, &handler, sizeof(handler)) && handler >= PP_QEMU_PAGE)
		pp_qemu_post((struct pp_soft_message){ PP_SOFT_HANDLER, .handler = handler },
			     pp_bytes_of(""));
}

/* A process stopped in the middle of a post would block ours, and so could never be continued. */
static bool stops_another(pid_t target, uint64_t signal)
{
	return signal == SIGSTOP && target && target != getpid() && target != -getpgrp();
}

void pp_qemu_on_syscall(qemu_plugin_id_t id, unsigned int vcpu, int64_t number, uint64_t a1,
			uint64_t a2, uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6,
			uint64_t a7, uint64_t a8)
{
	(void)id, (void)vcpu, (void)a5, (void)a6, (void)a7, (void)a8;
	if (!pp_qemu.number)
		return;
	/* What the thread did so far then precedes whatever the call lets another thread do. */
	pp_qemu_post_text(PP_SOFT_PROGRESS, "");
	pending.unmaps = (number == GUEST_MMAP && a4 & MAP_FIXED) || number == GUEST_MUNMAP ||
			 number == GUEST_MREMAP || number == GUEST_SHMAT || number == GUEST_SHMDT;
	pending.renames = number == GUEST_PRCTL && a1 == PR_SET_NAME;
	pending.stops = number == GUEST_KILL && stops_another((pid_t)a1, a2);
	if (pending.stops)
		pp_soft_channel_lock(pp_qemu.channel);
	else if (number == GUEST_SIGACTION)
		on_sigaction(a2);
	else if (number == GUEST_EXECVE)
		on_exec(AT_FDCWD, a1, a2, a3);
	else if (number == GUEST_EXECVEAT)
		on_exec((int)a1, a2, a3, a4);
}

void pp_qemu_on_syscall_return(qemu_plugin_id_t id, unsigned int vcpu, int64_t number,
			       int64_t result)
{
	(void)id, (void)vcpu;
	if (!pp_qemu.number)
		return;
	if (pending.stops) {
		usleep(STOP_DELAY_US);
		pp_soft_channel_unlock(pp_qemu.channel);
	}
	if (pending.unmaps)
		pp_qemu_forget_origins();
	else if (pending.renames && result == 0)
		pp_qemu_post_name();
	else if (number == GUEST_EXECVE || number == GUEST_EXECVEAT)
		pp_qemu_post_text(PP_SOFT_EXEC_FAILED, "");
}
