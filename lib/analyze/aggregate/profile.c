#include "analyze/aggregate/profile.h"

#include "analyze/spans/span.h"
#include "stream/attr.h"
#include "stream/event.h"
#include <fnmatch.h>

static const struct default_keys {
	const char *event; /* NULL for any */
	enum pp_view view;
	const char *fields[10];
} defaults[] = {
	{ NULL,
	  PP_VIEW_BRANCHES,
	  { "comm", "dso_from", "sym_from", "dso_to", "sym_to", "cycles" } },
	{ NULL, PP_VIEW_HISTORY, { "srcline", "sym", "dso" } },
	{ NULL,
	  PP_VIEW_MEMORY,
	  { "weight", "mem", "sym", "dso", "symbol_daddr", "dso_daddr", "snoop", "tlb",
	    "locked" } },
	{ PP_EVENT_OFFCPU, PP_VIEW_SAMPLES, { "comm", "state", "sym" } },
	{ PP_EVENT_SYSCALL, PP_VIEW_SAMPLES, { "syscall", "errno" } },
	{ PP_EVENT_UNSAMPLED, PP_VIEW_SAMPLES, { "comm" } },
	{ "lock-wait", PP_VIEW_SAMPLES, { "lock_type", "caller" } },
	{ "futex-wait", PP_VIEW_SAMPLES, { "caller" } },
	{ "kwork-runtime", PP_VIEW_SAMPLES, { "kwork_class", "kwork_name", "cpu" } },
	{ "kwork-latency", PP_VIEW_SAMPLES, { "kwork_class", "kwork_name", "cpu" } },
	{ NULL, PP_VIEW_SAMPLES, { "comm", "dso", "sym" } },
};

void pp_profile_default_keys(struct pp_selection *keys, const char *event, enum pp_view view)
{
	for (size_t i = 0; i < PP_COUNT(defaults); i++) {
		if (defaults[i].view != view ||
		    (event && defaults[i].event && strcmp(defaults[i].event, event) != 0))
			continue;
		for (const char *const *name = defaults[i].fields; *name; name++)
			pp_selection_add(keys, *name);
		if (event)
			return;
	}
}

struct pp_read_options pp_profile_read_options(const struct pp_profile_options *options)
{
	const enum pp_view view = options->histogram.view;
	struct pp_selection keys = { 0 };
	pp_col_set wanted = PP_COL_BIT(PP_COL_IP) | PP_COL_BIT(PP_COL_DURATION) |
			    PP_COL_BIT(PP_COL_DURATION_MAX) | PP_COL_BIT(PP_COL_DURATION_MIN) |
			    PP_EDGE_COLUMNS;

	if (!options->keys) {
		pp_profile_default_keys(&keys, NULL, view);
		/* The stack is a default key only of spans. */
		wanted |= pp_selection_columns(&keys) & ~PP_COL_BIT(PP_COL_STACK);
		pp_selection_free(&keys);
		keys = (struct pp_selection){ 0 };
	}
	if (options->histogram.stat)
		pp_selection_add(&keys, options->histogram.stat->name);
	wanted |= pp_selection_columns(&keys) |
		  (options->keys ? pp_selection_columns(options->keys) : 0);
	pp_selection_free(&keys);
	if (options->histogram.label)
		wanted |= PP_COL_BIT(PP_COL_STACK);
	if (view == PP_VIEW_MEMORY)
		wanted |= PP_COL_BIT(PP_COL_WEIGHT) | PP_COL_BIT(PP_COL_DATA_SRC) |
			  PP_COL_BIT(PP_COL_ADDR);
	if (options->find_branches || view == PP_VIEW_BRANCHES || view == PP_VIEW_HISTORY ||
	    wanted & (PP_COL_BIT(PP_COL_BRANCH_TO) | PP_COL_BIT(PP_COL_BRANCH_INFO)))
		wanted |= PP_COL_BIT(PP_COL_BRANCH_FROM) | PP_COL_BIT(PP_COL_BRANCH_TO) |
			  PP_COL_BIT(PP_COL_BRANCH_INFO);
	return (struct pp_read_options){ .unwanted = ~wanted,
					 .no_callers = !(wanted & PP_COL_BIT(PP_COL_STACK)),
					 .span_callers = !options->keys,
					 .summed = true };
}

struct pp_profile *pp_profile_create(const struct pp_defs *defs,
				     const struct pp_profile_options *options)
{
	struct pp_profile *profile = pp_alloc(1, sizeof(*profile));

	profile->defs = defs;
	profile->options = *options;
	return profile;
}

void pp_profile_destroy(struct pp_profile *profile)
{
	for (size_t i = 0; i < profile->sections.count; i++) {
		struct pp_section *section = profile->sections.items[i];

		pp_histogram_destroy(section->histogram);
		pp_selection_free(&section->default_keys);
		free(section->name);
		free(section->key);
		free(section->leader);
		free(section);
	}
	PP_VEC_FREE(&profile->sections);
	PP_VEC_FREE(&profile->by_event);
	pp_values_free(&profile->values);
	pp_pool_free(&profile->memory_events);
	free(profile->on_cpu_event);
	free(profile);
}

/* A call stack taken from the branch records is no sample of the branches. */
static bool samples_branches(const struct pp_defs *defs, struct pp_event event,
			     const struct pp_batch *batch, size_t row)
{
	return pp_has(batch->col[PP_COL_BRANCH_TO], row) &&
	       !(pp_attr_parse(pp_blob(defs, event.attr)).branch_sample_type &
		 PERF_SAMPLE_BRANCH_CALL_STACK);
}

static int compare_sections(const void *a, const void *b)
{
	return strcmp((*(struct pp_section *const *)a)->name,
		      (*(struct pp_section *const *)b)->name);
}

/* The kinds of core of a hybrid CPU share a section, unless the event is among the keys. */
static const char *key_of(const struct pp_profile *profile, const char *name,
			  struct pp_event_stem *stem)
{
	const struct pp_selection *keys = profile->options.keys;

	for (size_t i = 0; keys && i < keys->fields.count; i++)
		if (!strcmp(keys->fields.items[i].field.name, "event"))
			return name;
	return profile->options.by_event ? name : pp_profile_name(profile->defs, name, NULL, stem);
}

static struct pp_section *add_section(struct pp_profile *profile, const char *name,
				      struct pp_event event, enum pp_view view)
{
	struct pp_section *section = pp_alloc(1, sizeof(*section));
	struct pp_histogram_options options = profile->options.histogram;
	const struct pp_selection *keys = profile->options.keys;
	/* Where each section is one event, that is no key. */
	const bool mixed = view == PP_VIEW_MEMORY || profile->options.wall;
	PP_VEC(struct pp_field) fields = { 0 };
	struct pp_event_stem stem;

	*section =
		(struct pp_section){ pp_strdup(name), .flags = event.flags, .order = event.order };
	section->key = pp_strdup(key_of(profile, name, &stem));
	section->leader = pp_strdup(key_of(profile, pp_string(profile->defs, event.leader), &stem));
	if (!keys) {
		pp_profile_default_keys(&section->default_keys, name, view);
		keys = &section->default_keys;
	}
	for (size_t i = 0; i < keys->fields.count; i++)
		if (mixed || strcmp(keys->fields.items[i].field.name, "event") != 0)
			PP_VEC_PUSH(&fields, keys->fields.items[i].field);
	options.view = view;
	section->histogram = pp_histogram_create(profile->defs, &profile->values, fields.items,
						 fields.count, &options);
	PP_VEC_FREE(&fields);
	PP_VEC_PUSH(&profile->sections, section);
	PP_VEC_SORT(&profile->sections, compare_sections);
	return section;
}

/* Loads and stores share the one section, which is named after them all. */
static struct pp_section *memory_section(struct pp_profile *profile, const char *name,
					 struct pp_event event)
{
	const bool is_new = pp_pool_add(&profile->memory_events, name);

	if (!profile->sections.count)
		return add_section(profile, name, event, PP_VIEW_MEMORY);

	struct pp_section *section = profile->sections.items[0];
	char *old = section->name;

	if (is_new) {
		section->name = pp_format("%s, %s", old, name);
		free(old);
	}
	return section;
}

/* Of two clocks, only the first counts: both tell the same time. */
static bool is_wall_time(struct pp_profile *profile, const char *name)
{
	if (!profile->on_cpu_event && pp_event_is_cpu_clock(name))
		profile->on_cpu_event = pp_strdup(name);
	return !strcmp(name, PP_EVENT_OFFCPU) || !strcmp(name, PP_EVENT_UNSAMPLED) ||
	       (profile->on_cpu_event && !strcmp(name, profile->on_cpu_event));
}

static struct pp_section *find_section(struct pp_profile *profile, const struct pp_batch *batch,
				       size_t row)
{
	const struct pp_event event =
		pp_event(profile->defs, pp_get_id(batch->col[PP_COL_EVENT], row));
	const char *name = event.name ? pp_string(profile->defs, event.name) : PP_UNKNOWN;
	enum pp_view view = profile->options.histogram.view;

	profile->any_off_cpu |= !strcmp(name, PP_EVENT_OFFCPU);
	profile->any_unpaired |=
		!fnmatch("@(sched|lock|syscalls|irq|workqueue):*", name, FNM_EXTMATCH);
	if (view == PP_VIEW_MEMORY)
		return memory_section(profile, name, event);
	if (profile->options.wall && is_wall_time(profile, name))
		name = PP_WALL_CLOCK;
	for (size_t i = 0; i < profile->sections.count; i++) {
		struct pp_section *section = profile->sections.items[i];
		struct pp_event_stem stem;

		if (strcmp(section->name, name) != 0) {
			if (strcmp(section->key, key_of(profile, name, &stem)) != 0)
				continue;
			free(section->name);
			section->name = pp_strdup(section->key);
			PP_VEC_SORT(&profile->sections, compare_sections);
		}
		section->flags &= event.flags;
		return section;
	}
	if (profile->options.find_branches && samples_branches(profile->defs, event, batch, row))
		view = PP_VIEW_BRANCHES;
	return add_section(profile, name, event, view);
}

static bool is_memory_access(const struct pp_defs *defs, const struct pp_batch *batch, size_t row)
{
	return pp_has(batch->col[PP_COL_DATA_SRC], row) ||
	       pp_location_at(defs, pp_get(batch->col[PP_COL_ADDR], row)).role == PP_ROLE_DATA;
}

static bool is_in_view(const struct pp_profile *profile, const struct pp_batch *batch, size_t row)
{
	if (profile->options.histogram.view == PP_VIEW_MEMORY)
		return is_memory_access(profile->defs, batch, row);
	return profile->options.histogram.view != PP_VIEW_BRANCHES ||
	       pp_has(batch->col[PP_COL_BRANCH_TO], row);
}

/* Whether that is plain without a look at the rows. */
static bool is_all_in_view(const struct pp_profile *profile, const struct pp_batch *batch)
{
	const struct pp_column *sources = batch->col[PP_COL_DATA_SRC];

	return profile->options.histogram.view == PP_VIEW_SAMPLES ||
	       (profile->options.histogram.view == PP_VIEW_MEMORY && sources && sources->complete);
}

/* Where the rows from `first` on stop having the same event and the same use. */
static size_t end_of_run(const struct pp_profile *profile, const struct pp_batch *batch,
			 size_t first)
{
	const struct pp_column *events = batch->col[PP_COL_EVENT];
	const bool in_view = is_in_view(profile, batch, first);
	size_t end = first + 1;

	if (pp_column_is_constant(events) && is_all_in_view(profile, batch))
		return batch->rows;
	while (end < batch->rows && pp_get(events, end) == pp_get(events, first) &&
	       is_in_view(profile, batch, end) == in_view)
		end++;
	return end;
}

static void add_records(struct pp_profile *profile, const struct pp_batch *batch)
{
	profile->batches++;
	profile->any_branches |= batch->col[PP_COL_BRANCH_TO] != NULL;
	PP_VEC_EXTEND(&profile->by_event, pp_defs_end(profile->defs, PP_EVENT));
	for (size_t first = 0, end; first < batch->rows; first = end) {
		struct pp_section **section =
			&profile->by_event.items[pp_get(batch->col[PP_COL_EVENT], first)];

		end = end_of_run(profile, batch, first);
		if (!is_in_view(profile, batch, first)) {
			for (size_t row = first; row < end; row++)
				profile->left_out += pp_row_count(batch, row);
			continue;
		}
		if (!*section)
			*section = find_section(profile, batch, first);
		if ((*section)->bound_batch != profile->batches)
			pp_histogram_bind((*section)->histogram, batch);
		(*section)->bound_batch = profile->batches;
		pp_histogram_add((*section)->histogram, first, end);
	}
}

void pp_profile_put(struct pp_profile *profile, const struct pp_item *item)
{
	if (pp_item_has_rows(item, PP_TABLE_RECORDS))
		add_records(profile, item->batch);
	if (item->type == PP_ITEM_HEADER)
		profile->any_off_cpu |= *pp_meta_get(item->meta, PP_META_OFF_CPU) != 0;
	if (!pp_item_ends_ids(item))
		return;
	for (size_t i = 0; i < profile->sections.count; i++)
		pp_histogram_release_ids(profile->sections.items[i]->histogram);
	for (pp_id id = 1; id < pp_defs_end(profile->defs, PP_EVENT); id++)
		profile->any_clock |= pp_event_is_cpu_clock(pp_event_name(profile->defs, id));
	profile->by_event.count = 0;
}

void pp_profile_flush(struct pp_profile *profile)
{
	for (size_t i = 0; i < profile->sections.count; i++)
		pp_histogram_flush(profile->sections.items[i]->histogram);
}

struct pp_weight pp_section_total(const struct pp_section *section)
{
	const struct pp_buckets *buckets = &section->histogram->buckets;
	struct pp_weight total = { 0 };

	for (size_t i = 0; i < buckets->list.count; i++)
		pp_weight_add(&total, buckets->list.items[i].self);
	return total;
}

uint64_t pp_profile_samples(const struct pp_profile *profile)
{
	uint64_t samples = 0;

	for (size_t i = 0; i < profile->sections.count; i++)
		samples += pp_section_total(profile->sections.items[i]).samples;
	return samples;
}
