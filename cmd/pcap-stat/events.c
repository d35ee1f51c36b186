#include "events.h"

#include "base/parse.h"
#include "cli/message.h"
#include "record/events/pmu.h"
#include "record/events/syntax.h"
#include "record/softpt/event.h"

#define DEFAULT_EVENTS                                                                             \
	"context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"
#define DETAILED_EVENTS "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses"
#define SOFT_STANDS_ALONE                                                                          \
	"soft_pt counts for one whole command under an emulator; it takes no other event, target or time"

const char *const measure_names[MEASURES] = { "duration_time", "user_time", "system_time",
					      "peak-memory" };

static void add_events(struct events *events, const char *text)
{
	struct pp_error error;
	const int result = pp_parse_events(&events->requests, text, &error);

	if (result < 0)
		pp_die(result == PP_EVENTS_MISTYPED ? PP_EXIT_USAGE : PP_EXIT_FAILED, "%s",
		       error.text);
}

/* Takes the measures out of a list, and leaves the rest to the syntax of events. */
static void add_list(struct events *events, const char *list)
{
	char *copy = pp_strdup(list), *rest = copy;
	struct pp_buf others = { 0 };
	size_t count = 0;

	for (const char *word; (word = strsep(&rest, ","));) {
		const int measure = pp_parse_choice(word, measure_names, MEASURES);

		if (pp_soft_event_matches(word))
			pp_usage_error(SOFT_STANDS_ALONE);
		if (measure >= 0)
			events->measures[measure] = true;
		else
			pp_buf_printf(&others, "%s%s", count++ ? "," : "", word);
	}
	if (count)
		add_events(events, pp_buf_c_string(&others));
	pp_buf_free(&others);
	free(copy);
}

static void choose_soft(struct events *events, const struct stat_options *options,
			const char *event)
{
	if (options->events.list.count > 1 || !command_is_target(options) || options->detailed ||
	    options->per_cpu || options->interval || options->delay || options->duration ||
	    options->target.no_inherit)
		pp_usage_error(SOFT_STANDS_ALONE);
	events->soft = event;
}

static void check_countable(const struct events *events, const struct stat_options *options)
{
	for (size_t i = 0; i < events->requests.list.count; i++) {
		const struct pp_request *request = events->requests.list.items[i];

		if (request->probe || request->trace)
			pp_usage_error(
				"%s can only be recorded; count it with pcap-record and histo",
				request->probe ? request->probe : request->name);
	}
	for (enum measure measure = MEASURE_USER; measure < MEASURES; measure++)
		if (events->measures[measure] && !command_is_target(options))
			pp_usage_error("%s is known only of a command", measure_names[measure]);
}

void events_choose(struct events *events, const struct stat_options *options)
{
	const bool readable = options->format == FORMAT_TABLE || options->format == FORMAT_MARKDOWN;

	*events = (struct events){ 0 };
	for (size_t i = 0; i < options->events.list.count; i++) {
		const char *text = options->events.list.items[i];

		if (pp_soft_event_matches(text))
			choose_soft(events, options, text);
		else
			add_list(events, text);
	}
	check_countable(events, options);
	events->named = events->requests.list.count;
	if (!options->events.list.count)
		add_events(events,
			   command_is_target(options) || pp_target_has_tasks(&options->target)
				   ? "task-clock," DEFAULT_EVENTS
				   : "cpu-clock," DEFAULT_EVENTS);
	if (options->detailed)
		add_events(events, DETAILED_EVENTS);
	if (events->soft || options->interval || (options->events.list.count && !readable))
		return;
	for (enum measure measure = 0; measure < MEASURES; measure++)
		events->measures[measure] |=
			measure == MEASURE_ELAPSED || command_is_target(options);
}

void events_free(struct events *events)
{
	pp_requests_free(&events->requests);
}

/* sysfs has them beside the event: PMU/events/NAME.unit and .scale. */
static char *read_beside(const struct pp_request *request, const char *suffix)
{
	const char *slash = strchr(request->name, '/'), *name = slash ? slash + 1 : request->name;
	char *file = pp_format("%.*s.%s", (int)strcspn(name, ",/:"), name, suffix);
	char *text = request->pmu ? pp_pmu_read(request->pmu, "events", file) : NULL;

	free(file);
	return text;
}

char *event_unit(const struct pp_request *request, double *scale)
{
	char *factor = read_beside(request, "scale");

	*scale = factor && strtod(factor, NULL) > 0 ? strtod(factor, NULL) : 1;
	free(factor);
	if (request->attr.type == PERF_TYPE_SOFTWARE &&
	    request->attr.config <= PERF_COUNT_SW_TASK_CLOCK)
		return pp_strdup("ns");
	return read_beside(request, "unit");
}
