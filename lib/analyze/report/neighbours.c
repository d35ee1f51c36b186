#include "analyze/report/neighbours.h"

void pp_neighbours_columns(struct pp_table *table, const struct pp_report_options *options,
			   bool calls)
{
	static const char *const readable[] = { "percent", "self", "samples", NULL };
	static const char *const full[] = { "event", "samples", "period", "percent", "self", NULL };

	for (const char *const *name = pp_format_is_readable(options->format) ? readable : full;
	     *name; name++)
		PP_VEC_PUSH(&table->columns, *name);
	if (calls) {
		PP_VEC_PUSH(&table->columns, "calls");
		PP_VEC_PUSH(&table->columns, "per_call");
	}
	PP_VEC_PUSH(&table->columns, "relation");
	PP_VEC_PUSH(&table->columns, "sym");
}

/* The keys are the relation and the label. */
static int compare_neighbours(const void *left, const void *right, void *values)
{
	const struct pp_bucket *a = left, *b = right;

	if (a->keys[0] != b->keys[0])
		return PP_COMPARE(a->keys[0], b->keys[0]);
	if (a->children.period != b->children.period)
		return PP_COMPARE(b->children.period, a->children.period);
	return pp_values_compare(values, &a->keys[1], &b->keys[1], 1);
}

static void add_row(struct pp_table *table, const struct pp_section *section,
		    const struct pp_bucket *bucket, uint64_t total, bool readable, bool calls)
{
	static const char *const relations[] = { "caller", "function", "callee" };

	if (!readable) {
		pp_table_put(table, pp_text_cell(section->name));
		pp_table_put(table, pp_count_cell(bucket->children.samples));
		pp_table_put(table, pp_count_cell(bucket->children.period));
	}
	pp_table_add_percent(table, pp_percent(bucket->children.period, total));
	pp_table_add_percent(table, pp_percent(bucket->self.period, total));
	if (readable)
		pp_table_put(table, pp_count_cell(bucket->children.samples));
	if (calls) {
		pp_table_put(table, section->histogram->any_edges ? pp_count_cell(bucket->calls)
								  : (struct pp_cell){ 0 });
		pp_table_put(table, pp_per_call_cell(bucket->children.period, bucket->calls));
	}
	pp_table_put(table, pp_text_cell(relations[bucket->keys[0]]));
	pp_table_add(table, pp_values_get(section->histogram->places.values, bucket->keys[1]));
}

size_t pp_neighbours_rows(struct pp_table *table, const struct pp_section *section,
			  const struct pp_report_options *options, bool calls, size_t *left_out)
{
	const uint64_t total = pp_section_total(section).period;
	const bool wanted[] = { options->callers, true, options->callees };
	uint64_t shown[PP_COUNT(wanted)] = { 0 };
	struct pp_buckets neighbours = { 0 };

	pp_sum_neighbours(section->histogram, options->function, &neighbours);

	const size_t count = neighbours.list.count;

	if (count)
		qsort_r(neighbours.list.items, count, sizeof(struct pp_bucket), compare_neighbours,
			section->histogram->places.values);
	*left_out = 0;
	for (size_t i = 0; i < count; i++) {
		const struct pp_bucket *bucket = &neighbours.list.items[i];
		const pp_key relation = bucket->keys[0];

		if (!wanted[relation])
			continue;
		if (relation != PP_RELATION_SELF &&
		    ((options->top && shown[relation]++ >= options->top) ||
		     pp_percent(bucket->children.period, total) < options->percent_limit))
			++*left_out;
		else
			add_row(table, section, bucket, total,
				pp_format_is_readable(options->format), calls);
	}
	pp_buckets_free(&neighbours);
	return count;
}
