#include "record/activity/syscall_table.h"

#include "record/events/tracefs.h"

#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *const names[] = {
#include "syscall_names.inc"
};

/* Newer than the oldest headers that we build with. From here on, all machines agree. */
enum {
	FIRST_RECENT = 451
};

static const char *const recent_names[] = {
	"cachestat",         "fchmodat2",         "map_shadow_stack", "futex_wake",
	"futex_wait",        "futex_requeue",     "statmount",        "listmount",
	"lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
	"setxattrat",        "getxattrat",        "listxattrat",      "removexattrat",
	"open_tree_attr",    "file_getattr",      "file_setattr",
};

/* Each name stands between spaces. */
static const char *const calls_with_files[] = {
	[PP_FILE_DESCRIPTOR] =
		" read write pread64 pwrite64 readv writev preadv pwritev preadv2 pwritev2 close lseek"
		" fstat fstatfs fsync fdatasync syncfs sync_file_range ftruncate fallocate fadvise64"
		" flock fcntl ioctl getdents getdents64 fchdir fchmod fchown dup dup2 dup3 sendfile"
		" splice copy_file_range readahead sendto recvfrom sendmsg recvmsg sendmmsg recvmmsg"
		" shutdown listen getsockname getpeername getsockopt setsockopt epoll_wait epoll_pwait"
		" epoll_pwait2 epoll_ctl io_uring_enter fgetxattr fsetxattr ",
	[PP_FILE_CONNECTED] = " connect bind ",
	[PP_FILE_ACCEPTED] = " accept accept4 ",
	[PP_FILE_PATH] =
		" open creat stat lstat statfs access readlink unlink rename link mkdir rmdir chdir"
		" chroot chmod chown lchown truncate mknod utime utimes getxattr lgetxattr setxattr ",
	[PP_FILE_PATH_AT] =
		" openat openat2 newfstatat statx faccessat faccessat2 readlinkat unlinkat renameat"
		" renameat2 linkat mkdirat mknodat fchmodat fchmodat2 fchownat utimensat"
		" inotify_add_watch ",
	[PP_FILE_PROGRAM] = " execve ",
};

static const char *name_of(int32_t number)
{
	const size_t index = (uint32_t)number;

	if (index < PP_COUNT(names) && names[index])
		return names[index];
#if defined(__x86_64__) || defined(__aarch64__)
	if (index - FIRST_RECENT < PP_COUNT(recent_names))
		return recent_names[index - FIRST_RECENT];
#else
	(void)recent_names;
#endif
	return NULL;
}

enum pp_syscall_file pp_syscall_file_of(int32_t number)
{
	const char *name = name_of(number);
	char word[64];

	snprintf(word, sizeof(word), " %s ", name ? name : "?");
	for (size_t i = PP_FILE_NONE + 1; i < PP_COUNT(calls_with_files); i++)
		if (strstr(calls_with_files[i], word))
			return (enum pp_syscall_file)i;
	return PP_FILE_NONE;
}

bool pp_syscall_is_32_bit(int32_t number)
{
	return number / PP_SYSCALL_32_BIT == 1;
}

int32_t pp_syscall_execve(void)
{
	return SYS_execve;
}

/* The call's own tracepoint lists them after its number. It may go by the kernel's name for it. */
static size_t count_arguments(const char *name)
{
	static const char *const spellings[][2] = { { "", "" }, { "new", "" }, { "", "64" } };
	struct pp_error error;
	const int tracefs = pp_tracefs_open(&error);
	char *format = NULL;
	size_t count = 0;
	uint64_t id;

	for (size_t i = 0; tracefs >= 0 && !format && i < PP_COUNT(spellings); i++) {
		char *tracepoint = pp_format("syscalls:sys_enter_%s%s%s", spellings[i][0], name,
					     spellings[i][1]);

		format = pp_tracefs_format(tracefs, tracepoint, &id);
		free(tracepoint);
	}
	if (tracefs >= 0)
		close(tracefs);

	const char *at = format ? strstr(format, "__syscall_nr;") : NULL;
	const bool known = at != NULL;

	while (at && (at = strstr(at + 1, "\tfield:")))
		count += strncmp(at, "\tfield:__data_loc", strlen("\tfield:__data_loc")) != 0;
	free(format);
	return known ? PP_MIN(count, (size_t)PP_SYSCALL_ARGUMENTS) : PP_SYSCALL_ARGUMENTS;
}

static struct pp_syscall *describe(int32_t number)
{
	struct pp_syscall *call = pp_alloc(1, sizeof(*call));
	const char *name = name_of(number);
	const bool narrow = pp_syscall_is_32_bit(number);

	call->name = name ? pp_strdup(name)
			  : pp_format("syscall%s_%d", narrow ? "32" : "",
				      narrow ? number - PP_SYSCALL_32_BIT : number);
	call->file = pp_syscall_file_of(number);
	call->arguments = count_arguments(call->name);
	call->returns = number != SYS_exit && number != SYS_exit_group;
	return call;
}

struct pp_syscall *pp_syscall_table_get(struct pp_syscall_table *table, int32_t number)
{
	uint64_t *link = pp_map_at(&table->indices, (uint32_t)number, 0);

	if (!*link) {
		PP_VEC_PUSH(&table->calls, describe(number));
		*link = table->calls.count;
	}
	return table->calls.items[*link - 1];
}

void pp_syscall_table_free(struct pp_syscall_table *table)
{
	for (size_t i = 0; i < table->calls.count; i++) {
		free(table->calls.items[i]->name);
		free(table->calls.items[i]);
	}
	PP_VEC_FREE(&table->calls);
	pp_map_free(&table->indices);
}

enum {
	ERRNO_MAX = 4095,
	FIRST_RESTART = 512,
};

/* The kernel's own, for when a signal has come. The program sees EINTR, or nothing. */
static const char *const restarts[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND", NULL,
					"ERESTART_RESTARTBLOCK" };

static const char *restart_name(int64_t result)
{
	const uint64_t index = -(uint64_t)result - FIRST_RESTART;

	return index < PP_COUNT(restarts) ? restarts[index] : NULL;
}

bool pp_is_failure(int64_t result)
{
	return result < 0 && result >= -ERRNO_MAX;
}

bool pp_is_interruption(int64_t result)
{
	return result == -EINTR || restart_name(result);
}

const char *pp_errno_name(int64_t result, char room[PP_ERRNO_NAME_SIZE])
{
	if (!pp_is_failure(result))
		return NULL;
	if (restart_name(result))
		return restart_name(result);

	const char *name = strerrorname_np((int)-result);

	if (!name)
		snprintf(room, PP_ERRNO_NAME_SIZE, "E%d", (int)-result);
	return name ? name : room;
}
