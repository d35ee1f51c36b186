#include "analyze/report/layout.h"

void pp_report_layout_deinit(struct pp_report_layout *layout)
{
	for (size_t i = 0; i < layout->columns.count; i++)
		free(layout->columns.items[i].title);
	PP_VEC_FREE(&layout->columns);
}

size_t pp_key_index(const struct pp_section *section, const char *name)
{
	for (size_t i = 0; i < section->histogram->buckets.width; i++)
		if (!strcmp(pp_key_of(section, i)->field.name, name))
			return i;
	return SIZE_MAX;
}

static bool has_one_value(struct pp_group group, size_t key)
{
	const struct pp_buckets *first = &group.members[0]->histogram->buckets;

	for (size_t m = 0; first->list.count && m < group.count; m++) {
		const struct pp_buckets *buckets = &group.members[m]->histogram->buckets;

		for (size_t i = 0; i < buckets->list.count; i++)
			if (buckets->list.items[i].keys[key] != first->list.items[0].keys[key])
				return false;
	}
	return first->list.count > 0;
}

bool pp_key_is_fixed(struct pp_group group, size_t key, const struct pp_report_options *options)
{
	if (!options->fixed || options->format != PP_FORMAT_TABLE || options->columns.count ||
	    options->hierarchy)
		return false;

	char *list = pp_format(",%s,", options->fixed),
	     *name = pp_format(",%s,", pp_key_of(group.members[0], key)->field.name);
	const bool listed = strstr(list, name);

	free(list);
	free(name);
	return listed && has_one_value(group, key);
}

bool pp_key_is_shown(struct pp_group group, size_t key, const struct pp_report_options *options)
{
	bool wanted = !group.members[0]->default_keys.fields.count;

	for (size_t m = 0; m < group.count; m++)
		wanted |= pp_key_of(group.members[m], key)->seen;
	return wanted ? !pp_key_is_fixed(group, key, options) : !has_one_value(group, key);
}

/* Takes the title, and does nothing if a column has it already. */
static void add(struct pp_report_layout *layout, struct pp_report_column column)
{
	for (size_t i = 0; i < layout->columns.count; i++) {
		if (!strcmp(layout->columns.items[i].title, column.title)) {
			free(column.title);
			return;
		}
	}
	PP_VEC_PUSH(&layout->columns, column);
}

/* Side by side, the titles are numbered as the events are in the heading. */
static void add_measure(struct pp_report_layout *layout, struct pp_measure measure, size_t members,
			const struct pp_report_options *options)
{
	const bool is_self = measure.kind == PP_MEASURE_PERCENT && options->children &&
			     pp_format_is_readable(options->format);
	const char *name = is_self ? "self" : measure.name;

	for (size_t m = 0; m < members; m++)
		add(layout, (struct pp_report_column){
				    PP_FROM_MEASURE, measure, .member = m,
				    .title = members > 1 ? pp_format("%s:%zu", name, m + 1)
							 : pp_strdup(name) });
}

void pp_report_layout_add_key(struct pp_report_layout *layout, const char *name)
{
	if (!strcmp(name, "event"))
		add(layout, (struct pp_report_column){ PP_FROM_EVENT, .title = pp_strdup(name) });
	else
		add(layout,
		    (struct pp_report_column){
			    PP_FROM_KEY, .key = name,
			    .title = pp_strdup(strcmp(name, "period") ? name : "sample_period") });
}

static bool is_timed(struct pp_group group)
{
	for (size_t m = 0; m < group.count; m++)
		if (strcmp(group.members[m]->name, PP_WALL_CLOCK) != 0 &&
		    pp_scale_of(group.members[m]->histogram).durations.count)
			return true;
	return false;
}

bool pp_group_has_calls(struct pp_group group)
{
	for (size_t m = 0; m < group.count; m++)
		if (group.members[m]->histogram->any_edges)
			return true;
	return false;
}

static void push_kinds(struct pp_measures *measures, bool wanted, const enum pp_measure_kind *kinds)
{
	for (; wanted && *kinds; kinds++)
		PP_VEC_PUSH(&measures->list, pp_measure_of(*kinds));
}

#define PUSH_KINDS(measures, wanted, ...)                                                          \
	push_kinds(measures, wanted, (const enum pp_measure_kind[]){ __VA_ARGS__, PP_MEASURE_NONE })

static struct pp_measures usual_measures(struct pp_group group,
					 const struct pp_report_options *options)
{
	const bool readable = pp_format_is_readable(options->format),
		   timed = !options->stat && is_timed(group);
	struct pp_measures measures = { 0 };

	PUSH_KINDS(&measures, readable && options->children, PP_MEASURE_CHILDREN);
	PUSH_KINDS(&measures, readable, PP_MEASURE_PERCENT,
		   timed || options->stat ? PP_MEASURE_COUNT : PP_MEASURE_SAMPLES);
	PUSH_KINDS(&measures, !readable, PP_MEASURE_SAMPLES, PP_MEASURE_PERIOD, PP_MEASURE_PERCENT);
	PUSH_KINDS(&measures, !readable && options->children, PP_MEASURE_CHILDREN_SAMPLES,
		   PP_MEASURE_CHILDREN_PERIOD, PP_MEASURE_CHILDREN);
	PUSH_KINDS(&measures, pp_group_has_calls(group), PP_MEASURE_CALLS);
	PUSH_KINDS(&measures, pp_group_has_calls(group) && !(readable && options->children),
		   PP_MEASURE_PER_CALL);
	PUSH_KINDS(&measures, pp_group_has_calls(group) && options->children,
		   PP_MEASURE_CHILDREN_PER_CALL);
	PUSH_KINDS(&measures, timed, PP_MEASURE_TOTAL, PP_MEASURE_MAX, PP_MEASURE_AVG);
	PUSH_KINDS(&measures, options->stat, PP_MEASURE_COUNT, PP_MEASURE_TOTAL, PP_MEASURE_AVG,
		   PP_MEASURE_MIN, PP_MEASURE_MAX);
	PUSH_KINDS(&measures, options->max_time, PP_MEASURE_MAX_TIME);
	for (size_t i = 0; i < options->percentiles.list.count; i++)
		PP_VEC_PUSH(&measures.list, options->percentiles.list.items[i]);
	for (size_t i = 0; i < options->order.list.count; i++)
		if (options->order.list.items[i].kind > PP_MEASURE_COUNT)
			PP_VEC_PUSH(&measures.list, options->order.list.items[i]);
	return measures;
}

static void add_level(struct pp_report_layout *layout, struct pp_group group,
		      const struct pp_report_options *options)
{
	struct pp_buf title = { 0 };

	for (size_t i = 0; i < group.members[0]->histogram->buckets.width; i++)
		if (pp_key_is_shown(group, i, options))
			pp_buf_printf(&title, "%s%s", title.size ? " / " : "",
				      pp_key_of(group.members[0], i)->field.name);
	if (title.size)
		add(layout, (struct pp_report_column){
				    PP_FROM_LEVEL, .title = pp_strdup(pp_buf_c_string(&title)) });
	pp_buf_free(&title);
}

static void add_keys(struct pp_report_layout *layout, struct pp_group group,
		     const struct pp_report_options *options)
{
	for (size_t i = 0; i < group.members[0]->histogram->buckets.width; i++)
		if (pp_key_is_shown(group, i, options))
			pp_report_layout_add_key(layout,
						 pp_key_of(group.members[0], i)->field.name);
}

void pp_report_layout_init(struct pp_report_layout *layout, struct pp_group group,
			   const struct pp_report_options *options)
{
	const bool readable = pp_format_is_readable(options->format);
	const bool indented = options->hierarchy && options->format == PP_FORMAT_TABLE;
	const size_t members = readable ? group.count : 1;
	struct pp_measures measures =
		options->columns.count ? (struct pp_measures){ 0 } : usual_measures(group, options);

	*layout = (struct pp_report_layout){ 0 };
	for (size_t i = 0; i < options->columns.count; i++) {
		const struct pp_measure measure = pp_measure_named(options->columns.items[i]);

		if (measure.kind && (measure.kind != PP_MEASURE_CALLS || pp_group_has_calls(group)))
			add_measure(layout, measure, members, options);
		else if (!indented)
			pp_report_layout_add_key(layout,
						 pp_field_named(options->columns.items[i]).name);
	}
	if (!readable && !options->columns.count)
		pp_report_layout_add_key(layout, "event");
	for (size_t i = 0; i < measures.list.count; i++) {
		add_measure(layout, measures.list.items[i], members, options);
		if (!i && options->style.width && members == 1)
			add(layout, (struct pp_report_column){ PP_FROM_BAR, measures.list.items[0],
							       .title = pp_strdup("") });
	}
	PP_VEC_FREE(&measures.list);
	if (options->hierarchy && !indented)
		add(layout,
		    (struct pp_report_column){ PP_FROM_DEPTH, .title = pp_strdup("depth") });
	if (indented)
		add_level(layout, group, options);
	else if (readable)
		add_keys(layout, group, options);
	for (size_t m = 0; !readable && m < group.count; m++)
		add_keys(layout, (struct pp_group){ &group.members[m], 1 }, options);
}
