#include "command.h"

#include "cli/shell.h"
#include "diff.h"

/* A pipeline in the making. Its first tool is given the files, unless there is an origin. */
struct line {
	struct pp_buf *out;
	const char *origin;
	const char *const *files;
	size_t tools;
};

static void begin_tool(struct line *line, const char *words)
{
	if (!line->tools && line->origin)
		pp_buf_text(line->out, line->origin);
	pp_buf_printf(line->out, "%s%s", line->tools || line->origin ? " | " : "", words);
	line->tools++;
}

static void end_tool(struct line *line)
{
	for (const char *const *file = line->files; line->tools == 1 && !line->origin && *file;
	     file++)
		pp_shell_word(line->out, *file);
}

static void add_option(struct pp_buf *out, const char *option, const char *value)
{
	if (!value)
		return;
	pp_shell_word(out, option);
	pp_shell_word(out, value);
}

static void add_window(struct pp_buf *out, struct pp_time_window window)
{
	if (!window.start && window.end == UINT64_MAX)
		return;
	pp_buf_text(out, " --time ");
	pp_buf_seconds(out, window.start);
	pp_buf_byte(out, ',');
	if (window.end != UINT64_MAX)
		pp_buf_seconds(out, window.end);
}

static void add_filter(struct line *line, const struct browser *browser, struct pp_zoom scope)
{
	const struct pp_store *store = browser->store;
	const struct pp_stored_thread thread = store->threads.items[scope.thread];
	const uint32_t comm = thread.tid < 0 ? thread.comm : scope.comm;
	struct pp_buf options = { 0 };

	pp_buf_text(&options, "rec-filter");
	if (store->events.count > 1)
		add_option(&options, "--event",
			   pp_store_text(store, store->events.items[scope.event].name));
	if (scope.thread && thread.tid >= 0)
		pp_buf_printf(&options, " --tid %d", thread.tid);
	add_option(&options, "--comm", comm ? pp_store_text(store, comm) : NULL);
	add_option(&options, "--dso", scope.dso ? pp_store_text(store, scope.dso) : NULL);
	add_option(&options, "--stack-contains",
		   scope.function ? pp_store_text(store, scope.function) : NULL);
	if (!scope.baseline)
		add_window(&options, scope.windowed ? scope.window : browser->loader->window);
	if (options.size > strlen("rec-filter")) {
		begin_tool(line, pp_buf_c_string(&options));
		end_tool(line);
	}
	pp_buf_free(&options);
}

static struct line line_for(struct pp_buf *out, const struct settings *settings)
{
	return (struct line){ out, settings->origin, (const char *const *)settings->files.names };
}

static void add_compared(struct pp_buf *out, const struct browser *browser, struct pp_zoom scope)
{
	const struct settings *settings = browser->settings;
	const char *const baseline[] = { settings->baseline, NULL };
	struct line line = scope.baseline
				   ? (struct line){ out, settings->baseline_origin, baseline }
				   : line_for(out, settings);

	pp_buf_text(out, " <(");
	add_filter(&line, browser, scope);
	if (!line.tools && line.origin) {
		pp_buf_text(out, line.origin);
	} else if (!line.tools) {
		begin_tool(&line, "cat");
		end_tool(&line);
	}
	pp_buf_byte(out, ')');
}

static const char *last_stage(const struct browser *browser)
{
	static const char *const stages[VIEW_END] = {
		[VIEW_TABLE] = "histo --sort dso,sym --children",
		[VIEW_CALLS] = "histo --function",
		[VIEW_TOP_DOWN] = "histo --sort event --call-graph=caller",
		[VIEW_BOTTOM_UP] = "histo --sort dso,sym --call-graph=callee",
		[VIEW_FLAME] = "rec-export --format flamegraph --no-comm -o flame.svg",
		[VIEW_SOURCE] = "annot --symbol",
		[VIEW_THREADS] = "histo --sort tid,comm",
	};

	return stages[browser->view];
}

void add_command(struct pp_buf *out, struct browser *browser)
{
	const enum view_kind view = browser->view;
	const struct settings *settings = browser->settings;
	struct line line = line_for(out, settings);
	struct pp_zoom scope = browser->scope;

	if (view == VIEW_DIFF) {
		pp_buf_text(out, browser->by_total ? "histo-diff --children" : "histo-diff");
		baseline_scope_of(browser, &scope);
		add_compared(out, browser, scope);
		add_compared(out, browser, browser->scope);
		return;
	}
	scope.thread = view == VIEW_THREADS ? 0 : scope.thread;
	add_filter(&line, browser, scope);
	begin_tool(&line, last_stage(browser));
	if (view == VIEW_CALLS || view == VIEW_SOURCE)
		pp_shell_word(out,
			      pp_store_text(browser->store,
					    function_of(browser, browser->subject)->plain_name));
	if (view == VIEW_TABLE && !browser->by_total)
		pp_buf_text(out, " --order self");
	if (view == VIEW_SOURCE)
		add_option(out, "--symfs", settings->lister.symbolize.search.symfs);
	else if (settings->no_inline)
		pp_buf_text(out, " --no-inline");
	end_tool(&line);
	if (view == VIEW_TABLE && browser->search.size) {
		pp_buf_text(out, " | grep -iF");
		add_option(out, "-e", pp_buf_c_string(&browser->search));
	}
}
