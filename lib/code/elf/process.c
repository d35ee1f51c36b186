#include "code/elf/process.h"

#include "base/file.h"

#include <dirent.h>

static bool is_live(int32_t pid, int32_t tid)
{
	char *path = pp_format("/proc/%d/task/%d/stat", pid, tid);
	struct pp_buf text = { 0 };
	const char *name_end =
		pp_read_file(path, &text) == 0 ? strrchr(pp_buf_c_string(&text), ')') : NULL;
	const bool live = name_end && name_end[1] && !strchr("ZX", name_end[2]);

	pp_buf_free(&text);
	free(path);
	return live;
}

int32_t pp_live_thread(int32_t pid)
{
	if (is_live(pid, pid))
		return pid;

	char *path = pp_format("/proc/%d/task", pid);
	DIR *threads = opendir(path);
	int32_t found = 0;

	for (const struct dirent *entry; threads && !found && (entry = readdir(threads));) {
		const int32_t tid = (int32_t)strtol(entry->d_name, NULL, 10);

		found = tid && is_live(pid, tid) ? tid : 0;
	}
	if (threads)
		closedir(threads);
	free(path);
	return found;
}

bool pp_process_was_given(int32_t pid, const char *text)
{
	static const char *const files[] = { "cmdline", "environ" };
	const int32_t tid = pp_live_thread(pid);
	bool found = false;

	for (size_t i = 0; i < PP_COUNT(files) && !found; i++) {
		char *path = pp_format("/proc/%d/%s", tid, files[i]);
		struct pp_buf words = { 0 };

		found = pp_read_file(path, &words) == 0 && words.size &&
			memmem(words.data, words.size, text, strlen(text));
		pp_buf_free(&words);
		free(path);
	}
	return found;
}
