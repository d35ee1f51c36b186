#include "record/softpt/emulator.h"

#include "base/bytes.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define QEMU "qemu-x86_64"
#define QEMU_VARIABLE "PERFPIPE_QEMU"
#define OWN_FILES "lib/perfpipe" /* beside our bin directory */
#define PLUGIN "soft-pt.so"
#define OTHER_QEMU "name another with " QEMU_VARIABLE

enum {
	OLDEST_VERSION = 702,
	NEWEST_MAJOR = 10,
	ANSWER_MAX = 1 << 16,
};

/* Appends what the emulator prints when it is given one option. */
static void ask(char *path, const char *option, struct pp_buf *answer)
{
	char *argv[] = { path, pp_strdup(option), NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) == 0) {
		posix_spawn_file_actions_init(&actions);
		posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
		posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);

		const bool started = posix_spawn(&pid, path, &actions, NULL, argv, environ) == 0;

		close(ends[1]);
		for (ssize_t size; answer->size < ANSWER_MAX &&
				   (size = read(ends[0], pp_buf_room(answer, 4096), 4096)) > 0;)
			answer->size += (size_t)size;
		close(ends[0]);
		if (started)
			waitpid(pid, NULL, 0);
		posix_spawn_file_actions_destroy(&actions);
	}
	free(argv[1]);
}

static int check_qemu(struct pp_soft_emulator *emulator, const char *answers,
		      struct pp_error *error)
{
	const char *version = strstr(answers, " version ");
	char *rest = NULL;

	if (version)
		emulator->major = (unsigned int)strtoul(version + strlen(" version "), &rest, 10);
	if (!rest || *rest != '.')
		return pp_fail(error, "soft_pt: %s does not answer as QEMU does; " OTHER_QEMU,
			       emulator->path);
	emulator->minor = (unsigned int)strtoul(rest + 1, NULL, 10);
	if (emulator->major * 100 + emulator->minor < OLDEST_VERSION ||
	    emulator->major > NEWEST_MAJOR)
		return pp_fail(
			error,
			"soft_pt supports the plugin interfaces of QEMU 7.2 to 10, and %s is %u.%u; " OTHER_QEMU,
			emulator->path, emulator->major, emulator->minor);
	if (!strstr(answers, "\n-plugin"))
		return pp_fail(
			error,
			"soft_pt: %s was built without plugins, as static builds are; run make deps qemu in perfpipe's sources, or " OTHER_QEMU,
			emulator->path);
	return 0;
}

static int find_qemu(struct pp_soft_emulator *emulator, const char *own, struct pp_error *error)
{
	const char *chosen = getenv(QEMU_VARIABLE);
	const char *name = chosen && chosen[0] ? chosen : access(own, X_OK) == 0 ? own : QEMU;
	char *path = pp_find_program(name);
	const bool found = path && access(path, X_OK) == 0 && realpath(path, emulator->path);
	struct pp_buf answers = { 0 };

	free(path);
	if (!found)
		return pp_fail(
			error,
			"soft_pt needs QEMU, and %s was not found; install the package qemu-user, or set " QEMU_VARIABLE,
			name);
	ask(emulator->path, "-version", &answers);
	ask(emulator->path, "-h", &answers);

	const int result = check_qemu(emulator, pp_buf_c_string(&answers), error);

	pp_buf_free(&answers);
	return result;
}

static int find_plugin(struct pp_soft_emulator *emulator, const char *path, struct pp_error *error)
{
	char *out = stpcpy(emulator->plugin, "file=");
	const int result =
		access(path, R_OK) < 0
			? pp_fail_errno(error, "soft_pt cannot read its QEMU plugin, %s", path)
			: 0;

	for (const char *in = path; *in; in++) {
		if (*in == ',') /* QEMU's options double it */
			*out++ = ',';
		*out++ = *in;
	}
	*out = '\0';
	return result;
}

int pp_soft_emulator_find(struct pp_soft_emulator *emulator, struct pp_error *error)
{
	char prefix[PATH_MAX];

	/* The plugin reads the guest's memory as its own. */
	if (PP_HOST_IS_BIG_ENDIAN)
		return pp_fail(error, "soft_pt needs a little-endian machine");
	if (!realpath("/proc/self/exe", prefix))
		return pp_fail_errno(error, "soft_pt needs /proc");
	for (int level = 0; level < 2 && strchr(prefix, '/'); level++)
		*strrchr(prefix, '/') = '\0';

	char *qemu = pp_format("%s/" OWN_FILES "/" QEMU, prefix),
	     *plugin = pp_format("%s/" OWN_FILES "/" PLUGIN, prefix);
	const int result =
		find_plugin(emulator, plugin, error) < 0 ? -1 : find_qemu(emulator, qemu, error);

	free(qemu);
	free(plugin);
	return result;
}

/* An executable file of no known format is a script for the shell. */
static struct pp_soft_launch plan_shell(const struct pp_soft_emulator *emulator, const char *script,
					char *const *arguments)
{
	struct pp_soft_words argv = { 0 };

	pp_soft_words_add(&argv, "/bin/sh");
	pp_soft_words_add(&argv, script);
	for (; *arguments; arguments++)
		pp_soft_words_add(&argv, *arguments);

	const struct pp_soft_launch launch =
		pp_soft_launch_plan(emulator, "/bin/sh", argv.list.items, environ, "");

	pp_soft_words_free(&argv);
	return launch;
}

struct pp_soft_launch pp_soft_emulator_plan(const struct pp_soft_emulator *emulator,
					    char *const *command)
{
	char *path = pp_find_program(command[0]);

	if (!path)
		return (struct pp_soft_launch){ .cause = ENOENT };

	struct pp_soft_launch launch = pp_soft_launch_plan(emulator, path, command, environ, "");

	if (launch.cause == ENOEXEC)
		launch = plan_shell(emulator, path, command + 1);
	free(path);
	return launch;
}
