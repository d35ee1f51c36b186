/* The cgroup hierarchy: finding a cgroup, its threads, and the names of all. */
#include "record/capture/existing.h"

#include "record/events/names.h"

#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

char *pp_cgroup_mount(const char *controller, bool *unified)
{
	FILE *mounts = setmntent("/proc/mounts", "re");
	char *root = NULL;

	if (!mounts)
		return NULL;
	for (const struct mntent *mount; (mount = getmntent(mounts));) {
		const bool second = !strcmp(mount->mnt_type, "cgroup2");

		if (second ? !root
			   : !strcmp(mount->mnt_type, "cgroup") && hasmntopt(mount, controller)) {
			free(root);
			root = pp_strdup(mount->mnt_dir);
			*unified = second;
		}
	}
	endmntent(mounts);
	return root;
}

/* The root of the hierarchy that has the perf_event controller, or -1. */
static int open_hierarchy(void)
{
	bool unified;
	char *path = pp_cgroup_mount("perf_event", &unified);
	const int root = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	free(path);
	return root;
}

int pp_open_cgroup(const char *name, struct pp_error *error)
{
	const int root = open_hierarchy();

	if (root < 0)
		return pp_fail(error,
			       "no cgroup hierarchy with the perf_event controller is mounted");

	char *relative = pp_format("./%s", name);
	int fd = openat(root, relative, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 && name[0] == '/')
		fd = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		pp_error_set_errno(error, "cannot open cgroup %s", name);
	free(relative);
	close(root);
	return fd;
}

void pp_threads_in_cgroup(struct pp_numbers *tids, int cgroup)
{
	struct pp_names names = pp_names_in(cgroup, ".", "*");

	for (size_t i = 0; i < names.list.count; i++) {
		const char *name = names.list.items[i];
		const bool lists = !strcmp(name, "tasks") || !strcmp(name, "cgroup.threads");
		const int fd =
			openat(cgroup, name, O_RDONLY | O_CLOEXEC | (lists ? 0 : O_DIRECTORY));
		FILE *file = fd >= 0 && lists ? fdopen(fd, "r") : NULL;

		if (file) {
			for (char line[32]; fgets(line, sizeof(line), file);)
				pp_numbers_add(tids, (int)strtol(line, NULL, 10));
			fclose(file);
		} else if (fd >= 0) {
			pp_threads_in_cgroup(tids, fd);
			close(fd);
		}
	}
	pp_names_free(&names);
}

/* `path` begins with a dot. A cgroup's id is the inode of its directory. */
static int push_cgroup_tree(const struct pp_announcer *announcer, int root, const char *path)
{
	struct stat status;

	if (fstatat(root, path, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISDIR(status.st_mode))
		return 0;

	const uint64_t id = status.st_ino;
	struct pp_names children = pp_names_in(root, path, "*");
	int result = pp_announce(announcer, (struct perf_event_header){ PERF_RECORD_CGROUP }, &id,
				 sizeof(id), path[1] ? path + 1 : "/");

	for (size_t i = 0; result == 0 && i < children.list.count; i++) {
		char *child = pp_format("%s/%s", path, children.list.items[i]);

		result = push_cgroup_tree(announcer, root, child);
		free(child);
	}
	pp_names_free(&children);
	return result;
}

int pp_push_cgroups(const struct pp_announcer *announcer)
{
	const int root = open_hierarchy();

	if (root < 0)
		return 0;

	const int result = push_cgroup_tree(announcer, root, ".");

	close(root);
	return result;
}
