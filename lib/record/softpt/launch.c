#include "record/softpt/launch.h"

#include "base/file.h"
#include "base/parse.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The kernel's limits. */
enum {
	HEAD_SIZE = 256,
	SCRIPT_DEPTH = 5,
};

void pp_soft_words_add(struct pp_soft_words *words, const char *text)
{
	PP_VEC_PUSH(&words->list, pp_strdup(text));
	PP_VEC_RESERVE(&words->list, words->list.count + 1)[words->list.count] = NULL;
}

void pp_soft_words_free(struct pp_soft_words *words)
{
	for (size_t i = 0; i < words->list.count; i++)
		free(words->list.items[i]);
	PP_VEC_FREE(&words->list);
}

void pp_soft_launch_free(struct pp_soft_launch *launch)
{
	pp_soft_words_free(&launch->argv);
	pp_soft_words_free(&launch->envp);
}

static void add_all(struct pp_soft_words *words, char *const *list)
{
	for (; *list; list++)
		pp_soft_words_add(words, *list);
}

static bool changes_identity(const struct stat *status)
{
	return (status->st_mode & S_ISUID && status->st_uid != geteuid()) ||
	       (status->st_mode & S_ISGID && status->st_gid != getegid());
}

/* Reads the start of a program into `head`, which is all zero. */
static bool read_head(struct pp_soft_launch *launch, const char *path, char *head)
{
	struct stat status;

	if (stat(path, &status) < 0 || access(path, X_OK) < 0) {
		launch->cause = errno;
		return false;
	}
	if (!S_ISREG(status.st_mode)) {
		launch->cause = EACCES;
		return false;
	}

	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || read(fd, head, HEAD_SIZE) < 0)
		launch->obstacle = "it cannot be read";
	else if (!memcmp(head, ELFMAG, SELFMAG) && changes_identity(&status))
		launch->obstacle = "it is set-user-ID or set-group-ID";
	else if (!memcmp(head, ELFMAG, SELFMAG) && geteuid() != 0 &&
		 fgetxattr(fd, "security.capability", NULL, 0) > 0)
		launch->obstacle = "it has file capabilities";
	if (fd >= 0)
		close(fd);
	return !launch->obstacle;
}

static void check_elf(struct pp_soft_launch *launch, const char *head)
{
	const uint16_t type = pp_load_le16(head + offsetof(Elf64_Ehdr, e_type));

	if (memcmp(head, ELFMAG, SELFMAG) != 0 || (type != ET_EXEC && type != ET_DYN))
		launch->cause = ENOEXEC;
	else if (head[EI_CLASS] != ELFCLASS64 ||
		 pp_load_le16(head + offsetof(Elf64_Ehdr, e_machine)) != EM_X86_64)
		launch->obstacle = "it is not an x86-64 program";
}

/* `command` is a path and then an argv. Makes it that of the interpreter on a "#!" line. */
static void interpret(struct pp_soft_launch *launch, struct pp_soft_words *command, char *line)
{
	struct pp_soft_words next = { 0 };
	size_t length = strcspn(line, "\n");

	while (length && (line[length - 1] == ' ' || line[length - 1] == '\t'))
		length--;
	line[length] = '\0';

	char *argument = line + strspn(line, " \t");
	const char *interpreter = strsep(&argument, " \t");

	if (!interpreter[0])
		launch->cause = ENOEXEC;
	pp_soft_words_add(&next, interpreter);
	pp_soft_words_add(&next, interpreter);
	if (argument)
		pp_soft_words_add(&next, argument + strspn(argument, " \t"));
	pp_soft_words_add(&next, command->list.items[0]);
	add_all(&next, command->list.items + 2);
	pp_soft_words_free(command);
	*command = next;
}

static bool resolve(struct pp_soft_launch *launch, struct pp_soft_words *command)
{
	for (int depth = 0; !launch->cause; depth++) {
		char head[HEAD_SIZE + 1] = { 0 };

		if (!read_head(launch, command->list.items[0], head))
			break;
		if (!pp_starts_with(head, "#!")) {
			check_elf(launch, head);
			break;
		}
		if (depth == SCRIPT_DEPTH)
			launch->cause = ELOOP;
		else
			interpret(launch, command, head + 2);
	}
	return !launch->cause && !launch->obstacle;
}

/* The emulator's own dynamic loader must not act on the guest's settings. -E splits at commas. */
static void pass_environment(struct pp_soft_launch *launch, const struct pp_soft_emulator *emulator,
			     char *const *envp)
{
	const bool reverses = emulator->major * 100 + emulator->minor < 801;
	size_t count = 0;

	while (envp[count])
		count++;
	PP_VEC_RESERVE(&launch->envp.list, 1)[0] = NULL;
	for (size_t i = 0; i < count; i++) {
		const char *variable = envp[reverses ? count - 1 - i : i];

		if (pp_starts_with(variable, "LD_") && strchr(variable, '=') &&
		    !strchr(variable, ',')) {
			pp_soft_words_add(&launch->argv, "-E");
			pp_soft_words_add(&launch->argv, variable);
		} else {
			pp_soft_words_add(&launch->envp, variable);
		}
	}
}

struct pp_soft_launch pp_soft_launch_plan(const struct pp_soft_emulator *emulator, const char *path,
					  char *const *argv, char *const *envp,
					  const char *plugin_options)
{
	struct pp_soft_launch launch = { 0 };
	struct pp_soft_words command = { 0 };

	pp_soft_words_add(&command, path);
	add_all(&command, argv);
	if (!argv[0])
		pp_soft_words_add(&command, "");
	if (resolve(&launch, &command)) {
		struct pp_buf option = { 0 };

		pp_buf_printf(&option, "%s%s,channel=%s,name=", emulator->plugin, plugin_options,
			      emulator->channel);
		pp_buf_hex_bytes(&option, pp_bytes_of(pp_basename(path)));
		pp_buf_text(&option, ",program=");
		pp_buf_hex_bytes(&option, pp_bytes_of(command.list.items[0]));

		const char *const options[] = {
			emulator->path,
			"-cpu",
			PP_SOFT_CPU,
			"-seed",
			"1",
			"-L",
			"/",
			"-plugin",
			pp_buf_c_string(&option),
			"-0",
			command.list.items[1],
		};

		for (size_t i = 0; i < PP_COUNT(options); i++)
			pp_soft_words_add(&launch.argv, options[i]);
		pass_environment(&launch, emulator, envp);
		pp_soft_words_add(&launch.argv, "--");
		pp_soft_words_add(&launch.argv, command.list.items[0]);
		add_all(&launch.argv, command.list.items + 2);
		pp_buf_free(&option);
	}
	pp_soft_words_free(&command);
	return launch;
}
