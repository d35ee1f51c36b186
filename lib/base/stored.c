#include "base/stored.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

bool pp_is_special_file(const char *path)
{
	struct statfs system;
	struct stat status;

	if (stat(path, &status) < 0)
		return false;
	if (!S_ISREG(status.st_mode))
		return !S_ISDIR(status.st_mode);
	return statfs(path, &system) == 0 &&
	       (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
		system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC);
}
