#include "report/condition.h"

#include "base/parse.h"
#include "report/layout.h"

#define NOTE_PREFIX "note."

struct trial {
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

static uint64_t quality_figure(const struct trial *trial, const char *name)
{
	uint64_t sum = 0;

	if (!strcmp(name, "total_samples"))
		return trial->scale.total.samples;
	if (!strcmp(name, "total_period"))
		return trial->scale.total.period;
	for (size_t i = 0; i < trial->notes->list.count; i++)
		if (is_of_kind(&trial->notes->list.items[i], name))
			sum += PP_MAX(trial->notes->list.items[i].count, 1);
	return sum;
}

static struct pp_cell look_up(const struct trial *trial, const struct pp_bucket *bucket,
			      const char *name)
{
	const struct pp_measure measure = pp_measure_named(name);

	if (pp_is_quality_figure(name))
		return pp_count_cell(quality_figure(trial, name));
	if (!bucket)
		return (struct pp_cell){ 0 };
	if (measure.kind)
		return pp_measure_cell(&measure, bucket, &trial->scale);

	const size_t key = pp_key_index(trial->section, pp_field_named(name).name);

	if (key != SIZE_MAX)
		return pp_value_cell(
			pp_values_get(trial->section->histogram->places.values, bucket->keys[key]));
	return strcmp(name, "event") ? (struct pp_cell){ 0 } : pp_text_cell(trial->section->name);
}

static int try_row(struct trial *trial, const struct pp_bucket *bucket)
{
	bool outcomes[PP_EXPR_TESTS_MAX];

	for (size_t i = 0; i < pp_expr_test_count(trial->condition); i++) {
		const struct pp_cell cell =
			look_up(trial, bucket, pp_expr_test_name(trial->condition, i));
		const bool is_real = cell.type != PP_CELL_VALUE && cell.type != PP_CELL_DURATION;
		const struct pp_value value =
			is_real ? pp_number_value(PP_VALUE_UINT, 0)
			: cell.type == PP_CELL_DURATION
				? pp_number_value(PP_VALUE_TIME, (uint64_t)cell.real)
				: cell.value;

		if (pp_expr_check(trial->condition, i, value, trial->error) < 0)
			return -1;
		trial->answered[i] |= value.type != PP_VALUE_MISSING;
		outcomes[i] = is_real ? pp_expr_test_real(trial->condition, i, (double)cell.real)
				      : pp_expr_test(trial->condition, i, value);
	}
	return pp_expr_combine(trial->condition, outcomes);
}

static void describe(struct pp_buf *out, const struct trial *trial, const struct pp_bucket *bucket)
{
	for (size_t i = 0; i < pp_expr_test_count(trial->condition); i++) {
		const char *name = pp_expr_test_name(trial->condition, i);
		const struct pp_cell cell = look_up(trial, bucket, name);

		pp_buf_printf(out, "%s%s is ", i ? ", " : "", name);
		pp_cell_write(out, &cell, PP_FORMAT_TABLE);
	}
}

static int try_section(struct trial *trial, const struct pp_section *section, struct pp_buf *found)
{
	const size_t count = section ? section->histogram->buckets.list.count : 1;

	trial->section = section;
	if (section)
		trial->scale = pp_scale_of(section->histogram);
	for (size_t i = 0; i < count; i++) {
		const struct pp_bucket *bucket =
			section ? &section->histogram->buckets.list.items[i] : NULL;
		const int result = try_row(trial, bucket);

		if (result > 0)
			describe(found, trial, bucket);
		if (result)
			return result;
	}
	return 0;
}

int pp_condition_find(const struct pp_expr *condition, const struct pp_profile *profile,
		      const struct pp_notes *notes, struct pp_buf *found, struct pp_error *error)
{
	struct trial trial = { .condition = condition, .notes = notes, .error = error };
	int result = 0;

	if (!profile->sections.count)
		return try_section(&trial, NULL, found);
	for (size_t i = 0; !result && i < profile->sections.count; i++)
		result = try_section(&trial, profile->sections.items[i], found);
	/* A gate that could never close must not pass for one that stayed open. */
	for (size_t i = 0; !result && i < pp_expr_test_count(condition); i++)
		if (!trial.answered[i])
			return pp_fail(error, "no row has '%s'; name it in --sort or --stat",
				       pp_expr_test_name(condition, i));
	return result;
}
