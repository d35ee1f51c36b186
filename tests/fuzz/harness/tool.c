/*
 * Runs the tools in the fuzzer's process. The linker sends their calls of exit() and write()
 * here, so that a tool can be stopped midway.
 */
#include "../fuzz.h"
#include "memory.h"

#include "base/file.h"
#include "base/hash.h"
#include "format/binary/frame.h"
#include "format/reader.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <getopt.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	WORDS_MAX = 16,
	OUTPUT_MAX = 256 << 10, /* a few bytes can rightly stand for millions of lines */
	STOPPED = 128 + SIGPIPE,
};

static _Thread_local bool running;
static struct {
	jmp_buf exit;
	int status;
	size_t written;
} run;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
_Noreturn void __real_exit(int status);
ssize_t __real_write(int fd, const void *data, size_t size);

_Noreturn void __wrap_exit(int status)
{
	if (!running)
		__real_exit(status);
	run.status = status;
	longjmp(run.exit, 1);
}

ssize_t __wrap_write(int fd, const void *data, size_t size)
{
	if (running && fd == STDOUT_FILENO && (run.written += size) > OUTPUT_MAX)
		__wrap_exit(STOPPED);
	return __real_write(fd, data, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void refill(int *file, struct pp_bytes bytes)
{
	if (!*file)
		*file = memfd_create("fuzz", 0);
	if (ftruncate(*file, (off_t)bytes.size) < 0 || pp_write_at(*file, bytes, 0) < 0 ||
	    lseek(*file, 0, SEEK_SET) < 0)
		abort();
}

const char *fuzz_file(struct pp_bytes bytes)
{
	static int file;

	refill(&file, bytes);
	dup2(file, STDIN_FILENO);
	return "/dev/stdin";
}

static bool begins_with(int file, const char *text)
{
	char start[32];

	return pread(file, start, sizeof(start), 0) >= (ssize_t)strlen(text) &&
	       !memcmp(start, text, strlen(text));
}

/* Reads stdin from its start, and reports any damage. */
static bool is_damaged(void)
{
	struct pp_defs defs;
	struct pp_item item;
	bool damaged = false;

	lseek(STDIN_FILENO, 0, SEEK_SET);
	pp_defs_init(&defs);

	struct pp_reader *reader = pp_reader_open("-", &defs, &(struct pp_read_options){ 0 });

	while (pp_reader_next(reader, &item)) {
		if (item.type == PP_ITEM_END && item.failure && item.local) {
			fprintf(stderr, "damage: %s\n", item.failure);
			damaged = true;
		}
	}
	pp_reader_close(reader);
	pp_defs_deinit(&defs);
	return damaged;
}

static void check_stream(int output, struct pp_bytes input)
{
	if (!begins_with(output, PP_MAGIC) && !begins_with(output, "{\"perfpipe\":\"header\""))
		return;
	dup2(output, STDIN_FILENO);
	if (!is_damaged())
		return;
	/* Binary rows that are passed on unread are only as good as they came. */
	fuzz_file(input);
	if (!begins_with(output, PP_MAGIC) ||
	    !memmem(input.data, input.size, PP_MAGIC, PP_MAGIC_SIZE) || !is_damaged())
		abort();
}

typedef int main_function(int argc, char **argv);

/* mk/sanitize.mk renames the main() of histo-diff to histo-diff.main. */
static main_function *find_main(const char *tool)
{
	char name[64];

	snprintf(name, sizeof(name), "%s.main", tool);

	main_function *found = dlsym(RTLD_DEFAULT, name);

	if (!found)
		abort();
	return found;
}

/* False if the tool did not get to the end of main(). */
static bool call(int argc, char **argv)
{
	main_function *entry = find_main(argv[0]);

	run.written = 0;
	fuzz_memory_begin();
	optind = 0;
	if (setjmp(run.exit)) {
		running = false;
		fuzz_memory_end(true);
		return false;
	}
	running = true;
	run.status = entry(argc, argv);
	running = false;
	fuzz_memory_end(false);
	return true;
}

int fuzz_tool(const char *command, struct pp_bytes input)
{
	static int output;
	char *words = pp_strdup(command), *path = pp_strdup(fuzz_file(input));
	char *argv[WORDS_MAX + 1] = { 0 };
	int argc = 0;

	for (char *rest = words, *word; (word = strsep(&rest, " ")) && argc < WORDS_MAX;)
		argv[argc++] = strcmp(word, "@") ? word : path;
	refill(&output, (struct pp_bytes){ 0 });
	dup2(output, STDOUT_FILENO);
	fprintf(stderr, "running: %s\n", command);

	const int first_unused = dup(output);
	const bool returned = call(argc, argv);

	closefrom(first_unused);
	signal(SIGINT, SIG_DFL);
	if (returned)
		check_stream(output, input);
	free(words);
	free(path);
	return run.status;
}

void fuzz_one_of(const char *const *commands, size_t count, struct pp_bytes input)
{
	const uint64_t size = input.size;
	const uint64_t hash = pp_hash_bytes((struct pp_bytes){ (const void *)&size, sizeof(size) });

	fuzz_tool(commands[hash % count], input);
}
