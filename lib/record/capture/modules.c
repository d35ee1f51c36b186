#include "record/capture/modules.h"

#include "base/file.h"
#include <sys/stat.h>

/* "snd_pcm 155648 4 snd_hda, Live 0xffffffffc0a00000" */
static void take_line(struct pp_loaded_modules *modules, const char *line)
{
	const size_t length = strcspn(line, " ");
	const char *address = strstr(line, " 0x");
	struct pp_loaded_module module = { .start = address ? strtoull(address, NULL, 16) : 0 };

	if (!module.start)
		return;
	module.name = pp_strndup(line, length);
	module.size = strtoull(line + length, NULL, 10);
	PP_VEC_PUSH(&modules->list, module);
}

static int by_address(const void *a, const void *b)
{
	return PP_COMPARE(((const struct pp_loaded_module *)a)->start,
			  ((const struct pp_loaded_module *)b)->start);
}

struct pp_loaded_modules pp_loaded_modules_read(const char *proc)
{
	struct pp_loaded_modules modules = { 0 };
	char *path = pp_format("%s/modules", proc);
	struct pp_buf text = { 0 };

	if (pp_read_file(path, &text) == 0) {
		pp_buf_c_string(&text);
		for (char *rest = (char *)text.data, *line; (line = strsep(&rest, "\n"));)
			take_line(&modules, line);
	}
	PP_VEC_SORT(&modules.list, by_address);
	pp_buf_free(&text);
	free(path);
	return modules;
}

void pp_loaded_modules_free(struct pp_loaded_modules *modules)
{
	for (size_t i = 0; i < modules->list.count; i++)
		free(modules->list.items[i].name);
	PP_VEC_FREE(&modules->list);
}

/*
 * A module has its directory before any of its code runs. Its uevents come later, and show one that
 * has taken the place of another.
 */
uint64_t pp_loaded_modules_version(void)
{
	const uint64_t uevents = (uint64_t)pp_read_number("/sys/kernel/uevent_seqnum", 0);
	struct stat directories;

	if (!uevents || stat("/sys/module", &directories) < 0 || directories.st_nlink <= 2)
		return 0;
	return uevents << 20 ^ directories.st_nlink;
}
