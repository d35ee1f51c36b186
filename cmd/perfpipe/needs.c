#include "needs.h"

#include "base/parse.h"
#include "cli/config.h"
#include "stream/fields/field.h"

#include <fnmatch.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

static bool is(const char *pattern, const char *text)
{
	return !fnmatch(pattern, text, FNM_EXTMATCH);
}

static void add_field(struct needs *needs, const char *name)
{
	const struct pp_field field = pp_field_named(name);

	needs->calls |= is("@(calls|?(children_)per_call)", name);
	needs->callers |= strstr(name, "children") != NULL;
	needs->lines |= strstr(field.name, "src") || strstr(field.name, "line");
	if (!field.help)
		return;
	needs->stacks |= strstr(field.column, "stack") != NULL;
	needs->branches |= pp_starts_with(field.column, "branch_");
	needs->rows |= !is("@(event|thread|ip|stack|count|period)", field.column);
}

/* Every word of a list or an expression may be a field. */
static void add_fields(struct needs *needs, const char *text)
{
	while (*(text += strcspn(text, NAME_CHARACTERS))) {
		char *name = pp_strndup(text, strspn(text, NAME_CHARACTERS));

		add_field(needs, name);
		text += strlen(name);
		free(name);
	}
}

static void add_option(struct needs *needs, const char *name, const char *value)
{
	needs->callers |= is("@(children|callers|callees|function)", name);
	needs->callers |= is("@(@(hide|only)-@(dso|sym)|max-depth)", name);
	needs->stacks |= is("@(call-graph|branch-history|stack-contains|perf-script)", name);
	needs->rows |=
		is("@(skip|every|limit|start-at|stop-at|cpu|max-time|stat|distribution)", name);
	needs->lines |= is("@(start-at|stop-at)", name);
	needs->branches |= is("branch-@(stack|history)", name);
	needs->memory |= is("@(mem-mode|c2c)", name);
	needs->waits |= is("wall", name);
	if (value && is("@(sort|fields|order|stat|distribution|fail-if|expr|key|call-graph)", name))
		add_fields(needs, value);
	if (value && is("format", name)) {
		needs->rows |= is(
			"!(folded|flamegraph|pprof|callgrind|lcov|table|csv|tsv|ndjson|markdown|stream|text|html)",
			value);
		needs->branches |= is("@(autofdo|llvm|bolt)", value);
		needs->flat_export = is("@(autofdo|llvm|bolt|lcov)", value);
	}
}

static void add_defaults(struct needs *needs, const struct request *request)
{
	struct pp_config config = { 0 };

	pp_config_load(&config);
	for (size_t i = 0; i < config.settings.count; i++) {
		const struct pp_setting *setting = &config.settings.items[i];

		if (!strcmp(setting->tool, request->tools[LAST].name) &&
		    pp_setting_truth(setting) != 0)
			add_option(needs, setting->option, setting->value);
	}
	pp_config_free(&config);
}

struct needs needs_of(const struct request *request)
{
	const enum verb_kind verb = request->verb;
	struct needs needs = {
		.stacks = verb == VERB_TREE || verb == VERB_BROWSE,
		.lines = verb == VERB_ANNOTATE,
		.rows = verb == VERB_TOP || verb == VERB_TRACE,
	};

	add_defaults(&needs, request);
	for (size_t i = 0; i < request->arguments.count; i++) {
		const struct argument *argument = &request->arguments.items[i];

		if (argument->role != RECORD)
			add_option(&needs, argument->name, argument->value);
	}
	needs.stacks |= verb == VERB_FLAME && !needs.flat_export;
	/* A gate tells what moved by lines, and why by calls. */
	needs.causes = verb == VERB_DIFF &&
		       (request->command || request_find(request, LAST, "@(base|new)"));
	needs.calls |=
		verb == VERB_DIFF && !needs.stacks && (needs.callers ? !needs.lines : needs.causes);
	needs.callers |= needs.stacks;
	needs.lines |= needs.callers || needs.memory || needs.causes;
	needs.rows |= needs.branches || needs.memory;
	return needs;
}
