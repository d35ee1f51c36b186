#include "record/events/tracefs.h"

#include "base/buf.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

static int mount_detached(void)
{
	const int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	int root = -1;

	if (context < 0)
		return -1;
	if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
		root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	close(context);
	return root;
}

int pp_tracefs_open(struct pp_error *error)
{
	static const char *const places[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	bool denied = false;

	for (size_t i = 0; i < PP_COUNT(places); i++) {
		const int root = open(places[i], O_PATH | O_DIRECTORY | O_CLOEXEC);

		if (root >= 0 && faccessat(root, "events", R_OK, AT_EACCESS) == 0)
			return root;
		denied |= i == 0 && errno == EACCES;
		if (root >= 0)
			close(root);
	}

	const int root = mount_detached();

	if (root >= 0)
		return root;
	if (denied)
		return pp_fail(
			error,
			"not allowed to read the tracepoints in %s; run as root, or with CAP_PERFMON and read access there",
			places[0]);
	return pp_fail(
		error,
		"tracepoints need tracefs, which is not mounted; as root, run: mount -t tracefs nodev %s",
		places[0]);
}

static void list_system(int tracefs, const char *system, const char *glob, struct pp_names *found)
{
	char *path = pp_format("events/%s", system);
	struct pp_names names = pp_names_in(tracefs, path, glob);

	for (size_t i = 0; i < names.list.count; i++) {
		char *id = pp_format("%s/%s/id", path, names.list.items[i]);

		if (faccessat(tracefs, id, F_OK, AT_EACCESS) == 0)
			PP_VEC_PUSH(&found->list, pp_format("%s:%s", system, names.list.items[i]));
		free(id);
	}
	pp_names_free(&names);
	free(path);
}

struct pp_names pp_tracefs_list(int tracefs, const char *system, const char *name)
{
	struct pp_names systems = pp_names_in(tracefs, "events", system), found = { 0 };

	for (size_t i = 0; i < systems.list.count; i++)
		list_system(tracefs, systems.list.items[i], name, &found);
	pp_names_free(&systems);
	return found;
}

char *pp_tracefs_format(int tracefs, const char *tracepoint, uint64_t *id)
{
	enum {
		PIECE = 4096
	};
	const int colon = (int)strcspn(tracepoint, ":");
	char *path = pp_format("events/%.*s/%s/format", colon, tracepoint, tracepoint + colon + 1);
	const int fd = openat(tracefs, path, O_RDONLY | O_CLOEXEC);
	struct pp_buf text = { 0 };

	free(path);
	if (fd < 0)
		return NULL;
	for (ssize_t size; (size = read(fd, pp_buf_room(&text, PIECE), PIECE)) > 0;)
		text.size += (size_t)size;
	close(fd);

	const char *number = strstr(pp_buf_c_string(&text), "\nID: ");

	if (number)
		*id = strtoull(number + strlen("\nID: "), NULL, 10);
	else
		pp_buf_free(&text);
	return (char *)text.data;
}
