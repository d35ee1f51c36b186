#include "trial.h"

#include "base/clock.h"
#include "base/file.h"
#include "cli/shell.h"
#include "format/reader.h"

#include <inttypes.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SPIN_NS (PP_SECOND / 10)
#define SAYS_WHERE "loop at "

/* Its one conditional branch is taken one time fewer than `count`. */
void trial_loop(uint64_t count, uint64_t *word);

#if defined(__x86_64__)
#define LOOP "1: mov (%rsi), %rax; mov %rax, (%rsi); dec %rdi; jnz 1b; trial_loop_return: ret"
#elif defined(__aarch64__)
#define LOOP "1: ldr x2, [x1]; str x2, [x1]; subs x0, x0, #1; b.ne 1b; trial_loop_return: ret"
#endif

#ifdef LOOP
__asm__(".pushsection .text; .balign 16; .globl trial_loop, trial_loop_return; .hidden trial_loop, trial_loop_return;"
	".type trial_loop, %function; trial_loop: nop;" LOOP
	"; .size trial_loop, . - trial_loop; .popsection");
extern const char trial_loop_return[];
#define LOOP_SIZE ((uintptr_t)trial_loop_return - (uintptr_t)trial_loop)
#else
__attribute__((noinline)) void trial_loop(uint64_t count, uint64_t *word)
{
	while (count--)
		++*(volatile uint64_t *)word;
}
#define LOOP_SIZE 64
#endif

int trial_run_subject(bool once)
{
	struct timespec used;
	uint64_t word = 0;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	for (const uint64_t start = pp_nanoseconds(used); pp_nanoseconds(used) - start < SPIN_NS;) {
		trial_loop(once ? TRIAL_ITERATIONS : 50 * TRIAL_ITERATIONS, &word);
		if (once)
			break;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
	return printf(SAYS_WHERE "%" PRIxPTR "\n", (uintptr_t)trial_loop) < 0 ||
	       fflush(stdout) != 0;
}

/* The first object is the program. */
static int take_bias(struct dl_phdr_info *object, size_t size, void *bias)
{
	(void)size;
	*(uintptr_t *)bias = object->dlpi_addr;
	return 1;
}

char *trial_probe(void)
{
	uintptr_t bias = 0;

	dl_iterate_phdr(take_bias, &bias);
	return pp_format("probe:/proc/self/exe:0x%" PRIxPTR, (uintptr_t)trial_loop - bias);
}

struct files {
	int recording, decoded, messages;
};

static char *read_messages(int fd)
{
	struct pp_buf text = { 0 };

	if (pp_read_at(fd, &text, (size_t)PP_MAX(lseek(fd, 0, SEEK_END), 0), 0) < 0)
		text.size = 0;
	while (text.size && text.data[text.size - 1] == '\n')
		text.size--;
	pp_buf_c_string(&text);
	return (char *)text.data;
}

static int run_tool(char *const *argv, int input, int output, int messages, struct pp_error *error)
{
	posix_spawn_file_actions_t actions;
	int status = 0;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	if (input >= 0 && lseek(input, 0, SEEK_SET) == 0)
		posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);

	const int cause = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	if (cause)
		return pp_fail(error, "cannot run %s: %s", argv[0], strerror(cause));
	if (waitpid(pid, &status, 0) == pid && !status)
		return 0;

	char *text = read_messages(messages);
	const char *line = strrchr(text, '\n') ? strrchr(text, '\n') : text,
		   *after_name = strstr(line, ": ");

	if (after_name && WIFEXITED(status))
		pp_error_set(error, "%s", after_name + 2);
	else
		pp_error_set(error, "%s failed without a word", pp_basename(argv[0]));
	free(text);
	return -1;
}

static int record_and_decode(const struct trial *trial, const char *self, struct files files,
			     struct trial_result *result, struct pp_error *error)
{
	PP_VEC(char *) argv = { 0 };

	PP_VEC_PUSH(&argv, pp_strdup(self));
	PP_VEC_PUSH(&argv, pp_strdup("-q"));
	for (const char *const *option = trial->options; *option; option++)
		PP_VEC_PUSH(&argv, pp_strdup(*option));
	PP_VEC_PUSH(&argv, pp_strdup(self));
	PP_VEC_PUSH(&argv, pp_format("--check=%s", trial->once ? TRIAL_ONCE : TRIAL_SPIN));
	PP_VEC_PUSH(&argv, NULL);

	int status = run_tool(argv.items, -1, files.recording, files.messages, error);

	result->recorded = status == 0;
	while (argv.count)
		free(argv.items[--argv.count]);
	if (status == 0 && trial->itrace) {
		char *decoder[] = { pp_tool_path("pt-decode"), pp_strdup(trial->itrace), NULL };

		status = run_tool(decoder, files.recording, files.decoded, files.messages, error);
		free(decoder[0]);
		free(decoder[1]);
	}
	PP_VEC_FREE(&argv);
	return status;
}

static bool is_in_loop(const struct pp_defs *defs, uint64_t location, uint64_t loop)
{
	return pp_location_at(defs, location).address - loop < LOOP_SIZE;
}

static void count_rows(const struct pp_defs *defs, const struct pp_batch *batch, uint64_t loop,
		       struct trial_result *result)
{
	for (size_t row = 0; row < batch->rows; row++) {
		const struct pp_list branches = pp_get_list(batch->col[PP_COL_BRANCH_FROM], row);

		result->records += pp_row_count(batch, row);
		if (is_in_loop(defs, pp_get(batch->col[PP_COL_IP], row), loop)) {
			result->in_loop += pp_row_count(batch, row);
			result->branches +=
				is_in_loop(defs, pp_get(batch->col[PP_COL_ADDR], row), loop);
		}
		for (size_t i = 0; i < branches.count; i++)
			result->stacked_branches += is_in_loop(defs, branches.values[i], loop);
	}
}

static int count_records(int fd, int messages, struct trial_result *result, struct pp_error *error)
{
	char *text = read_messages(messages);
	const char *where = strstr(text, SAYS_WHERE);
	const uint64_t loop = where ? strtoull(where + strlen(SAYS_WHERE), NULL, 16) : 0;
	struct pp_defs defs;
	struct pp_item item;
	int status = 0;

	free(text);
	lseek(fd, 0, SEEK_SET);
	pp_defs_init(&defs);

	struct pp_reader *reader = pp_reader_open_fd(fd, &defs, &(struct pp_read_options){ 0 });

	while (pp_reader_next(reader, &item)) {
		if (pp_item_has_rows(&item, PP_TABLE_RECORDS))
			count_rows(&defs, item.batch, loop, result);
		if (item.type == PP_ITEM_END && item.failure)
			status = pp_fail(error, "%s", item.failure);
	}
	pp_reader_close(reader);
	pp_defs_deinit(&defs);
	return status;
}

int trial_run(const struct trial *trial, struct trial_result *result, struct pp_error *error)
{
	const struct files files = { pp_open_temporary(error), pp_open_temporary(error),
				     pp_open_temporary(error) };
	char *self = realpath("/proc/self/exe", NULL);
	int status = -1;

	*result = (struct trial_result){ 0 };
	if (!self)
		pp_error_set_errno(error, "cannot find this program in /proc");
	else if (files.recording >= 0 && files.decoded >= 0 && files.messages >= 0 &&
		 record_and_decode(trial, self, files, result, error) == 0)
		status = count_records(trial->itrace ? files.decoded : files.recording,
				       files.messages, result, error);
	close(files.recording);
	close(files.decoded);
	close(files.messages);
	free(self);
	return status;
}
