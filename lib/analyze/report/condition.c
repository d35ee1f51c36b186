#include "analyze/report/condition.h"

#include "analyze/report/layout.h"
#include "base/parse.h"

#define NOTE_PREFIX "note."

struct evaluation {
	const struct pp_expr *condition;
	const struct pp_notes *notes;
	const struct pp_section *section; /* NULL for a profile without rows */
	struct pp_scale scale;
	bool answered[PP_EXPR_TESTS_MAX]; /* some row had a value for the test */
	struct pp_error *error;
};

bool pp_is_quality_figure(const char *name)
{
	static const char *const figures[] = { "lost",          "warnings",     "total_samples",
					       "total_period",  "lost_samples", "lost_trace",
					       "decode_errors", "throttled",    "workload_failed" };

	return pp_starts_with(name, NOTE_PREFIX) ||
	       pp_parse_choice(name, figures, PP_COUNT(figures)) >= 0;
}

static bool is_of_kind(const struct pp_note *note, const char *name)
{
	const char *kind = note->kind;

	if (!strcmp(name, "lost") || !strcmp(name, "warnings"))
		return note->level == (name[0] == 'l' ? PP_LEVEL_LOSS : PP_LEVEL_WARNING);
	name += pp_starts_with(name, NOTE_PREFIX) ? strlen(NOTE_PREFIX) : 0;
	for (; *name && (*name == *kind || (*name == '_' && *kind == '-')); name++)
		kind++;
	return !*name && !*kind;
}

static uint64_t quality_figure(const struct evaluation *evaluation, const char *name)
{
	uint64_t sum = 0;

	if (!strcmp(name, "total_samples"))
		return evaluation->scale.total.samples;
	if (!strcmp(name, "total_period"))
		return evaluation->scale.total.period;
	for (size_t i = 0; i < evaluation->notes->list.count; i++)
		if (is_of_kind(&evaluation->notes->list.items[i], name))
			sum += PP_MAX(evaluation->notes->list.items[i].count, 1);
	return sum;
}

static struct pp_cell look_up(const struct evaluation *evaluation, const struct pp_bucket *bucket,
			      const char *name)
{
	const struct pp_measure measure = pp_measure_named(name);

	if (pp_is_quality_figure(name))
		return pp_count_cell(quality_figure(evaluation, name));
	if (!bucket)
		return (struct pp_cell){ 0 };
	if (measure.kind &&
	    (!pp_measure_needs_calls(measure) || evaluation->section->histogram->any_edges))
		return pp_measure_cell(&measure, bucket, &evaluation->scale);

	const size_t key = pp_key_index(evaluation->section, pp_field_named(name).name);

	if (key != SIZE_MAX)
		return pp_value_cell(pp_values_get(evaluation->section->histogram->places.values,
						   bucket->keys[key]));
	return strcmp(name, "event") ? (struct pp_cell){ 0 }
				     : pp_text_cell(evaluation->section->name);
}

static int try_row(struct evaluation *evaluation, const struct pp_bucket *bucket)
{
	bool outcomes[PP_EXPR_TESTS_MAX];

	for (size_t i = 0; i < pp_expr_test_count(evaluation->condition); i++) {
		const struct pp_cell cell =
			look_up(evaluation, bucket, pp_expr_test_name(evaluation->condition, i));
		const bool is_real = cell.type != PP_CELL_VALUE && cell.type != PP_CELL_DURATION;
		const struct pp_value value =
			is_real ? pp_number_value(PP_VALUE_UINT, 0)
			: cell.type == PP_CELL_DURATION
				? pp_number_value(PP_VALUE_TIME, (uint64_t)cell.real)
				: cell.value;

		if (pp_expr_check(evaluation->condition, i, value, evaluation->error) < 0)
			return -1;
		evaluation->answered[i] |= value.type != PP_VALUE_MISSING;
		outcomes[i] =
			is_real ? pp_expr_test_real(evaluation->condition, i, (double)cell.real)
				: pp_expr_test(evaluation->condition, i, value);
	}
	return pp_expr_combine(evaluation->condition, outcomes);
}

static void describe(struct pp_buf *out, const struct evaluation *evaluation,
		     const struct pp_bucket *bucket)
{
	for (size_t i = 0; i < pp_expr_test_count(evaluation->condition); i++) {
		const char *name = pp_expr_test_name(evaluation->condition, i);
		const struct pp_cell cell = look_up(evaluation, bucket, name);

		pp_buf_printf(out, "%s%s is ", i ? ", " : "", name);
		pp_cell_write(out, &cell, PP_FORMAT_TABLE);
	}
}

static int try_section(struct evaluation *evaluation, const struct pp_section *section,
		       struct pp_buf *found)
{
	const size_t count = section ? section->histogram->buckets.list.count : 1;

	evaluation->section = section;
	if (section)
		evaluation->scale = pp_scale_of(section->histogram);
	for (size_t i = 0; i < count; i++) {
		const struct pp_bucket *bucket =
			section ? &section->histogram->buckets.list.items[i] : NULL;
		const int result = try_row(evaluation, bucket);

		if (result > 0)
			describe(found, evaluation, bucket);
		if (result)
			return result;
	}
	return 0;
}

int pp_condition_find(const struct pp_expr *condition, const struct pp_profile *profile,
		      const struct pp_notes *notes, struct pp_buf *found, struct pp_error *error)
{
	struct evaluation evaluation = { .condition = condition, .notes = notes, .error = error };
	int result = 0;

	if (!profile->sections.count)
		return try_section(&evaluation, NULL, found);
	for (size_t i = 0; !result && i < profile->sections.count; i++)
		result = try_section(&evaluation, profile->sections.items[i], found);
	/* A gate that could never close must not pass for one that stayed open. */
	for (size_t i = 0; !result && i < pp_expr_test_count(condition); i++)
		if (!evaluation.answered[i])
			return pp_fail(error, "no row has '%s'; name it in --sort or --stat",
				       pp_expr_test_name(condition, i));
	return result;
}
