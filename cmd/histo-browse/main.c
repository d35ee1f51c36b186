/* histo-browse: explore a profile in the terminal. */
#include "analyze/report/report.h"
#include "base/file.h"
#include "session.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static void parse_settings(struct settings *settings, int argc, char **argv)
{
	struct pp_symbolize_options *symbolize = &settings->lister.symbolize;
	int intel = 0;
	const struct pp_option options[] = {
		{ "baseline", 0, "FILE", "compare with this symbolized stream", PP_OPTION_TEXT,
		  &settings->baseline },
		PP_TIME_OPTION(&settings->time),
		{ "no-inline", 0, NULL, "leave inlined functions out of call chains",
		  PP_OPTION_FLAG, &settings->no_inline },
		PP_SEARCH_OPTIONS(&symbolize->search),
		{ "kallsyms", 0, "FILE", "take the kernel's symbols from FILE", PP_OPTION_TEXT,
		  &symbolize->kallsyms },
		{ "vmlinux", 'k', "FILE", "take the kernel's code and lines from FILE",
		  PP_OPTION_TEXT, &symbolize->vmlinux },
		{ "source-dir", 0, "DIR", "look for sources under DIR", PP_OPTION_LIST,
		  &settings->source_dirs },
		{ "prefix-map", 0, "OLD=NEW", "sources that were under OLD are under NEW",
		  PP_OPTION_CALL, &settings->prefix_maps, .parse = pp_parse_prefix_map },
		{ "disassembler-style", 'M', "att|intel", "the syntax for x86", PP_OPTION_CHOICE,
		  &intel },
		{ "origin", 0, "COMMAND", "what makes the input, for the pipelines that are shown",
		  PP_OPTION_TEXT, &settings->origin },
		{ "baseline-origin", 0, "COMMAND", "the same for the baseline", PP_OPTION_TEXT,
		  &settings->baseline_origin },
		{ 0 },
	};
	const struct pp_command command = { "[FILE...]",
					    "Explore a profile in the terminal.",
					    { options } };

	settings->files = pp_parse_options(&command, argc, argv);
	settings->lister.disasm.intel = intel;
}

/* While the screen is in use, messages wait in a file. Returns the real stderr, or -1. */
static int hold_messages(int file)
{
	const int real = file < 0 ? -1 : dup(STDERR_FILENO);

	if (real >= 0)
		dup2(file, STDERR_FILENO);
	return real;
}

static void release_messages(int file, int real)
{
	struct pp_buf said = { 0 };
	const off_t size = lseek(file, 0, SEEK_END);

	if (real < 0)
		return;
	dup2(real, STDERR_FILENO);
	close(real);
	if (size > 0 && pp_read_at(file, &said, (size_t)size, 0) == 0)
		fwrite(said.data, 1, said.size, stderr);
	pp_buf_free(&said);
}

/* What is worth keeping in sight after the screen has gone. */
static void say_farewell(struct browser *browser)
{
	const struct loader *loader = browser->loader;
	struct pp_buf text = { 0 };

	if (browser->command.size)
		puts(pp_buf_c_string(&browser->command));
	pp_summarize_notes(&text, &loader->notes, false, (struct pp_style){ 0 },
			   "w in the browser lists them");
	fputs(pp_buf_c_string(&text), stderr);
	pp_buf_free(&text);
	if (!loader->running && !loader->store.samples.count && !loader->status)
		pp_say("no samples");
}

int main(int argc, char **argv)
{
	struct settings settings = { 0 };
	struct loader loader;
	struct browser browser = { &settings, .loader = &loader, .store = &loader.store };
	struct pp_error error;

	parse_settings(&settings, argc, argv);
	if (!isatty(STDOUT_FILENO))
		pp_die(PP_EXIT_FAILED, "the output is no terminal; histo prints the same tables");

	char *baseline[] = { settings.baseline ? pp_strdup(settings.baseline) : NULL, NULL };

	loader_open(&loader, settings.files, (struct pp_operands){ baseline, baseline[0] != NULL },
		    &settings.time, settings.no_inline);
	if (screen_open(&browser.screen, &error) < 0)
		pp_die(PP_EXIT_FAILED, "%s", error.text);
	browser.said = memfd_create("messages", MFD_CLOEXEC);

	const int real_stderr = hold_messages(browser.said);
	const int failure = loader_start(&loader);

	loader_lock(&loader);
	if (!failure)
		browse(&browser);
	screen_close(&browser.screen);
	release_messages(browser.said, real_stderr);
	if (failure)
		pp_die(PP_EXIT_FAILED, "cannot start to read: %s", strerror(failure));
	say_farewell(&browser);

	const enum pp_exit status = loader.status;

	/* A reader that waits for its pipe cannot be called back. */
	if (loader.running)
		exit((int)status);
	loader_unlock(&loader);
	browser_free(&browser);
	loader_free(&loader);
	PP_VEC_FREE(&settings.source_dirs.list);
	PP_VEC_FREE(&settings.prefix_maps.list);
	free(baseline[0]);
	return (int)status;
}
