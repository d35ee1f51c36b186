#include "analyze/compare/comparison.h"

static size_t find_key(const struct pp_comparison *comparison, const char *name)
{
	for (size_t i = 0; i < comparison->keys.fields.count; i++)
		if (!strcmp(comparison->keys.fields.items[i].field.name, name))
			return i;
	return SIZE_MAX;
}

void pp_comparison_init(struct pp_comparison *comparison, const struct pp_selection *keys,
			struct pp_comparison_options options)
{
	bool any_place = false;

	*comparison = (struct pp_comparison){ options, .builds.values = &comparison->values };
	for (size_t i = 0; i < keys->fields.count; i++) {
		const struct pp_field *field = &keys->fields.items[i].field;

		any_place |= pp_field_is_of_ip(field);
		if (strcmp(field->name, "event") != 0)
			comparison->width = 1 + pp_selection_add(&comparison->keys, field->name);
		else
			comparison->by_event = true;
	}
	comparison->line_key = find_key(comparison, "srcline");
	comparison->file_key = find_key(comparison, "srcfile");
	comparison->surveyed = options.two_sided && any_place &&
			       (options.gate || comparison->line_key != SIZE_MAX);

	/* Inclusive costs cannot be split by further keys, and added up again. */
	const bool splits = !options.children || find_key(comparison, "sym") != SIZE_MAX;

	if (splits && (comparison->surveyed || find_key(comparison, "dso") != SIZE_MAX)) {
		pp_selection_add(&comparison->keys, "dso");
		pp_selection_add(&comparison->keys, "sym");
	}
	comparison->dso_key = splits ? find_key(comparison, "dso") : SIZE_MAX;
	comparison->sym_key = find_key(comparison, "sym");
	comparison->surveyed &= splits;
}

void pp_compared_event_free(struct pp_compared_event *event)
{
	free(event->name);
	pp_buckets_free(&event->rows);
	free(event->totals);
	PP_VEC_FREE(&event->weights);
	pp_moves_free(&event->moves);
	PP_VEC_FREE(&event->functions);
}

void pp_compared_events_free(struct pp_compared_events *events)
{
	for (size_t i = 0; i < events->list.count; i++)
		pp_compared_event_free(&events->list.items[i]);
	PP_VEC_FREE(&events->list);
}

void pp_comparison_deinit(struct pp_comparison *comparison)
{
	pp_compared_events_free(&comparison->recorded);
	pp_compared_events_free(&comparison->events);
	PP_VEC_FREE(&comparison->sides);
	pp_selection_free(&comparison->keys);
	pp_builds_free(&comparison->builds);
	pp_setups_free(&comparison->setups);
	pp_values_free(&comparison->values);
	pp_notes_free(&comparison->notes);
	pp_notes_free(&comparison->moved);
	pp_map_free(&comparison->functions);
	pp_map_free(&comparison->renamed);
}

/* Frees a table with `old` weights to a row, and returns it with `wider`. */
static struct pp_weight *widen(struct pp_weight *weights, size_t rows, size_t old, size_t wider)
{
	struct pp_weight *widened = pp_alloc(rows * wider, sizeof(*widened));

	for (size_t row = 0; row < rows; row++)
		memcpy(widened + row * wider, weights + row * old, old * sizeof(*widened));
	free(weights);
	return widened;
}

void pp_comparison_reserve(struct pp_comparison *comparison, size_t runs)
{
	pp_compared_events_free(&comparison->events);
	for (size_t i = 0; i < comparison->recorded.list.count; i++) {
		struct pp_compared_event *event = &comparison->recorded.list.items[i];
		const size_t rows = event->rows.list.count;

		event->totals = widen(event->totals, 1, comparison->runs, runs);
		event->weights.items = widen(event->weights.items, rows, comparison->runs, runs);
		event->weights.count = event->weights.capacity = rows * runs;
	}
	comparison->runs = runs;
}

size_t pp_compared_index(const struct pp_comparison *comparison, struct pp_compared_event *event,
			 const pp_key *keys)
{
	const size_t row = pp_buckets_index(&event->rows, keys);

	PP_VEC_EXTEND(&event->weights, (row + 1) * comparison->runs);
	return row;
}

static pp_key own_key(struct pp_comparison *comparison, const struct pp_profile *profile,
		      pp_key key)
{
	return pp_values_import(&comparison->values, &profile->values, key);
}

/* The modules of some runs, and their functions. */
struct catalogue {
	struct pp_map functions; /* dso, sym -> 1 */
	struct pp_map sizes;     /* dso -> how many functions with a name */
};

static void count_functions(struct catalogue *catalogue, pp_key unknown)
{
	for (size_t i = 0; i < catalogue->functions.entries.count; i++) {
		const struct pp_map_entry entry = catalogue->functions.entries.items[i];

		*pp_map_at(&catalogue->sizes, entry.key, 0) +=
			entry.subkey && entry.subkey != unknown;
	}
}

static void list_functions(struct pp_comparison *comparison, const struct pp_profile *profile,
			   struct pp_map *functions)
{
	for (size_t s = 0; s < profile->sections.count; s++) {
		const struct pp_buckets *buckets = &profile->sections.items[s]->histogram->buckets;

		for (size_t i = 0; i < buckets->list.count; i++) {
			const pp_key *keys = buckets->list.items[i].keys;

			*pp_map_at(functions,
				   own_key(comparison, profile, keys[comparison->dso_key]),
				   own_key(comparison, profile, keys[comparison->sym_key])) = 1;
		}
	}
}

/* Of the known modules that the run lacks, the one most like `dso`; or 0 if none has half of the
 * smaller one's functions. */
static pp_key find_partner(const struct catalogue *known, const struct catalogue *run, pp_key dso,
			   pp_key unknown)
{
	uint64_t most = 0;
	pp_key best = 0;

	for (size_t k = 0; k < known->sizes.entries.count; k++) {
		const struct pp_map_entry other = known->sizes.entries.items[k];
		const uint64_t smaller = PP_MIN(other.value, pp_map_get(&run->sizes, dso, 0));
		uint64_t shared = 0;

		if (pp_map_find(&run->sizes, other.key, 0))
			continue;
		for (size_t i = 0; i < run->functions.entries.count; i++) {
			const struct pp_map_entry function = run->functions.entries.items[i];

			shared += function.key == dso && function.subkey &&
				  function.subkey != unknown &&
				  pp_map_get(&known->functions, other.key, function.subkey);
		}
		if (shared > most && 2 * shared >= smaller) {
			most = shared;
			best = (pp_key)other.key;
		}
	}
	return best;
}

static const char *name_of(const struct pp_comparison *comparison, pp_key key)
{
	return (const char *)pp_values_get(&comparison->values, key).text.data;
}

/* Fills `renamed`, from a module's name in this run to the one that it is known by. */
static void match_modules(struct pp_comparison *comparison, const struct pp_profile *profile,
			  struct pp_map *renamed)
{
	const pp_key unknown =
		pp_values_key(&comparison->values, pp_text_value(pp_bytes_of(PP_UNKNOWN)));
	struct catalogue known = { comparison->functions }, run = { 0 };

	list_functions(comparison, profile, &run.functions);
	count_functions(&known, unknown);
	count_functions(&run, unknown);
	for (size_t i = 0, count = run.sizes.entries.count; i < count; i++) {
		const pp_key dso = (pp_key)run.sizes.entries.items[i].key;
		const pp_key partner = !dso || pp_map_find(&known.sizes, dso, 0)
					       ? 0
					       : find_partner(&known, &run, dso, unknown);

		if (!partner)
			continue;
		*pp_map_at(renamed, dso, 0) = *pp_map_at(&comparison->renamed, dso, 0) = partner;
		*pp_map_at(&run.sizes, partner, 0) = 0; /* it is taken */
		if (comparison->dso_key < comparison->width)
			pp_notes_addf(&comparison->notes, PP_LEVEL_INFO, "module-matched", 0,
				      "%s has the functions of %s, and is shown under that name",
				      name_of(comparison, dso), name_of(comparison, partner));
	}
	for (size_t i = 0; i < run.functions.entries.count; i++) {
		const struct pp_map_entry function = run.functions.entries.items[i];
		const uint64_t partner = pp_map_get(renamed, function.key, 0);

		*pp_map_at(&comparison->functions, partner ? partner : function.key,
			   function.subkey) = 1;
	}
	pp_map_free(&known.sizes);
	pp_map_free(&run.sizes);
	pp_map_free(&run.functions);
}

static struct pp_compared_event *find_event(struct pp_comparison *comparison,
					    const struct pp_section *section)
{
	struct pp_compared_events *events = &comparison->recorded;

	for (size_t i = 0; i < events->list.count; i++)
		if (!strcmp(events->list.items[i].name, section->key))
			return &events->list.items[i];
	PP_VEC_PUSH(&events->list,
		    (struct pp_compared_event){
			    pp_strdup(section->key), section->flags,
			    .rows.width = comparison->keys.fields.count,
			    .totals = pp_alloc(comparison->runs, sizeof(struct pp_weight)) });
	return &events->list.items[events->list.count - 1];
}

static void add_section(struct pp_comparison *comparison, const struct pp_profile *profile,
			const struct pp_section *section, const struct pp_map *renamed)
{
	const struct pp_buckets *buckets = &section->histogram->buckets;
	struct pp_compared_event *event = find_event(comparison, section);
	pp_key *keys = pp_alloc(event->rows.width, sizeof(*keys));
	const size_t run = comparison->sides.count;

	event->flags &= section->flags;
	event->any_flags |= section->flags;
	event->totals[run] = pp_section_total(section);
	for (size_t i = 0; i < buckets->list.count; i++) {
		for (size_t k = 0; k < event->rows.width; k++) {
			/* A thread is named after its program. */
			const bool follows_module =
				k == comparison->dso_key ||
				(comparison->dso_key < comparison->width &&
				 !strcmp(comparison->keys.fields.items[k].field.name, "comm"));
			const pp_key key =
				own_key(comparison, profile, buckets->list.items[i].keys[k]);
			const pp_key partner =
				follows_module ? (pp_key)pp_map_get(renamed, key, 0) : 0;

			keys[k] = partner ? partner : key;
		}

		const size_t row = pp_compared_index(comparison, event, keys);
		const struct pp_bucket *bucket = &buckets->list.items[i];

		pp_weight_add(&pp_compared_row(comparison, event, row)[run],
			      comparison->options.children ? bucket->children : bucket->self);
	}
	free(keys);
}

static int compare_events(const void *a, const void *b)
{
	return strcmp(((const struct pp_compared_event *)a)->name,
		      ((const struct pp_compared_event *)b)->name);
}

void pp_comparison_add(struct pp_comparison *comparison, const struct pp_profile *profile,
		       enum pp_side side)
{
	struct pp_map renamed = { 0 };

	if (comparison->dso_key != SIZE_MAX)
		match_modules(comparison, profile, &renamed);
	for (size_t i = 0; i < profile->sections.count; i++)
		add_section(comparison, profile, profile->sections.items[i], &renamed);
	PP_VEC_SORT(&comparison->recorded.list, compare_events);
	PP_VEC_PUSH(&comparison->sides, side);
	comparison->builds.runs[side]++;
	pp_map_free(&renamed);
}
