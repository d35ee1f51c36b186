#include "analyze/select/matcher.h"

#include "stream/event.h"
#include "stream/function_name.h"

/* The outcomes that depend on a location follow those of the tests. */
enum {
	IN_STACK,
	AT_START,
	AT_STOP,
	EXTRA_OUTCOMES
};

enum cached {
	UNKNOWN,
	FAILED,
	PASSED
};

#define MIXED_CLASS UINT32_MAX

struct test {
	struct pp_field field;
	bool of_ip;
	const struct pp_column *column;
	enum pp_kind cached_kind;
	PP_VEC(uint8_t) by_id;
};

struct pp_matcher {
	const struct pp_defs *defs;
	struct pp_conditions conditions;
	struct pp_selection selection;
	struct test *tests;
	size_t test_count;
	bool needs_location;
	struct pp_error mistake;
	struct pp_buf scratch;

	/* Locations with the same outcomes form a class; so does a path that has only one. */
	struct pp_pool classes;
	PP_VEC(uint32_t) location_classes, path_classes;
	PP_VEC(uint8_t) stacks, events, symbols;

	const struct pp_batch *batch;
	bool rows_alike; /* nothing but the location varies in this batch */
	bool outcomes[PP_EXPR_TESTS_MAX + EXTRA_OUTCOMES];
	bool event_matches, caller_matches;
	PP_VEC(uint8_t) verdicts; /* by class, plus 1, while the row's outcomes stay the same */
};

struct pp_matcher *pp_matcher_create(const struct pp_defs *defs,
				     const struct pp_conditions *conditions)
{
	struct pp_matcher *matcher = pp_alloc(1, sizeof(*matcher));

	matcher->defs = defs;
	matcher->conditions = *conditions;
	matcher->test_count = conditions->expr ? pp_expr_test_count(conditions->expr) : 0;
	matcher->tests = pp_alloc(matcher->test_count, sizeof(*matcher->tests));
	matcher->needs_location =
		conditions->in_stack || conditions->start_at || conditions->stop_at;
	if (matcher->needs_location)
		pp_selection_add(&matcher->selection, "sym");
	if (conditions->events.count)
		pp_selection_add(&matcher->selection, "event");
	if (conditions->in_stack)
		pp_selection_add(&matcher->selection, "stack");
	for (size_t i = 0; i < matcher->test_count; i++) {
		const size_t index = pp_selection_add(&matcher->selection,
						      pp_expr_test_name(conditions->expr, i));
		struct test *test = &matcher->tests[i];

		test->field = matcher->selection.fields.items[index].field;
		test->of_ip = pp_field_is_of_ip(&test->field);
		matcher->needs_location |= test->of_ip;
	}
	return matcher;
}

static void forget(void *state)
{
	struct pp_matcher *matcher = state;

	for (size_t i = 0; i < matcher->test_count; i++)
		PP_VEC_FREE(&matcher->tests[i].by_id);
	PP_VEC_FREE(&matcher->location_classes);
	PP_VEC_FREE(&matcher->path_classes);
	PP_VEC_FREE(&matcher->stacks);
	PP_VEC_FREE(&matcher->events);
	PP_VEC_FREE(&matcher->symbols);
}

struct pp_id_holder pp_matcher_holder(struct pp_matcher *matcher)
{
	return (struct pp_id_holder){ matcher, .forget = forget };
}

void pp_matcher_destroy(struct pp_matcher *matcher)
{
	forget(matcher);
	pp_selection_free(&matcher->selection);
	pp_pool_free(&matcher->classes);
	pp_buf_free(&matcher->scratch);
	PP_VEC_FREE(&matcher->verdicts);
	free(matcher->tests);
	free(matcher);
}

static bool test_value(struct pp_matcher *matcher, size_t index, struct pp_value value)
{
	struct pp_error error;

	if (pp_expr_check(matcher->conditions.expr, index, value, &error) < 0)
		matcher->mistake = error;
	return pp_expr_test(matcher->conditions.expr, index, value);
}

static bool test_number(struct pp_matcher *matcher, size_t index, const struct pp_column_spec *spec,
			uint64_t number)
{
	struct test *test = &matcher->tests[index];
	uint8_t uncached = UNKNOWN, *known = &uncached;

	if (spec->kind != test->cached_kind)
		test->by_id.count = 0;
	test->cached_kind = spec->kind;
	if (spec->kind && !pp_displacement(number))
		known = &PP_VEC_EXTEND(&test->by_id, number + 1)[number];
	if (*known == UNKNOWN)
		*known = test_value(matcher, index,
				    pp_field_project(&test->field, spec, matcher->defs, number,
						     &matcher->scratch))
				 ? PASSED
				 : FAILED;
	return *known == PASSED;
}

/* A list passes if any of its elements does. */
static bool test_row(struct pp_matcher *matcher, size_t index, size_t row)
{
	const struct test *test = &matcher->tests[index];

	if (!pp_has(test->column, row) || test->column->spec.type == PP_TYPE_BYTES)
		return test_value(matcher, index,
				  pp_field_row_value(&test->field, test->column, matcher->defs,
						     matcher->batch, row, &matcher->scratch));
	if (!test->column->spec.list)
		return test_number(matcher, index, &test->column->spec, pp_get(test->column, row));

	const struct pp_list list = pp_get_list(test->column, row);

	for (size_t i = 0; i < list.count; i++)
		if (test_number(matcher, index, &test->column->spec, list.values[i]))
			return true;
	return false;
}

/* A bit for each of the outcomes whose function it is. */
static unsigned int symbol_outcomes(struct pp_matcher *matcher, pp_id id)
{
	const char *const patterns[EXTRA_OUTCOMES] = { [IN_STACK] = matcher->conditions.in_stack,
						       [AT_START] = matcher->conditions.start_at,
						       [AT_STOP] = matcher->conditions.stop_at };
	uint8_t *known = &PP_VEC_EXTEND(&matcher->symbols, (size_t)id + 1)[id];

	if (*known)
		return *known;
	*known = 1 << EXTRA_OUTCOMES;
	for (unsigned int i = 0; i < EXTRA_OUTCOMES; i++)
		if (patterns[i] &&
		    pp_symbol_matches(matcher->defs, pp_symbol(matcher->defs, id), patterns[i]))
			*known |= (uint8_t)(1 << i);
	return *known;
}

/* Inlined functions count too. */
static bool lies_in(struct pp_matcher *matcher, pp_id location, unsigned int outcome)
{
	const struct pp_defs *defs = matcher->defs;

	for (pp_id id = pp_location(defs, location).frame; id; id = pp_frame(defs, id).outer)
		if (symbol_outcomes(matcher, pp_frame(defs, id).symbol) >> outcome & 1)
			return true;
	return false;
}

/* Callers have lower ids than their callees, so the stacks can be judged in order. */
static bool stack_matches(struct pp_matcher *matcher, pp_id stack)
{
	while (matcher->stacks.count <= stack) {
		const struct pp_stack next = pp_stack(matcher->defs, (pp_id)matcher->stacks.count);
		const bool found = (next.caller && matcher->stacks.items[next.caller]) ||
				   lies_in(matcher, next.location, IN_STACK);

		PP_VEC_PUSH(&matcher->stacks, found);
	}
	return matcher->stacks.items[stack];
}

static uint32_t location_class(struct pp_matcher *matcher, pp_id location)
{
	uint32_t *class =
		&PP_VEC_EXTEND(&matcher->location_classes, (size_t)location + 1)[location];
	uint8_t outcomes[PP_COUNT(matcher->outcomes)];
	uint8_t *extra = outcomes + matcher->test_count;

	if (*class)
		return *class;
	for (size_t i = 0; i < matcher->test_count; i++)
		outcomes[i] = matcher->tests[i].of_ip &&
			      test_number(matcher, i, &pp_col_specs[PP_COL_IP], location);
	for (unsigned int i = 0; i < EXTRA_OUTCOMES; i++)
		extra[i] = lies_in(matcher, location, i);
	return *class = pp_pool_intern(
		       &matcher->classes,
		       (struct pp_bytes){ outcomes, matcher->test_count + EXTRA_OUTCOMES });
}

static uint32_t path_class(struct pp_matcher *matcher, pp_id id)
{
	if (id >= matcher->path_classes.count)
		PP_VEC_EXTEND(&matcher->path_classes, (size_t)id + 1);

	uint32_t *class = &matcher->path_classes.items[id];

	if (!*class) {
		const struct pp_path path = pp_path(matcher->defs, id);

		*class = location_class(matcher, path.insns[0].location);
		for (size_t i = 1; i < path.length && *class != MIXED_CLASS; i++)
			if (location_class(matcher, path.insns[i].location) != *class)
				*class = MIXED_CLASS;
	}
	return *class;
}

static unsigned int verdict(struct pp_matcher *matcher, uint32_t class)
{
	if (class < matcher->verdicts.count && matcher->verdicts.items[class])
		return matcher->verdicts.items[class] - 1u;

	const uint8_t *of_location = pp_pool_get(&matcher->classes, class).data;
	const uint8_t *extra = of_location + matcher->test_count;

	for (size_t i = 0; i < matcher->test_count; i++)
		if (matcher->tests[i].of_ip)
			matcher->outcomes[i] = of_location[i];

	const bool matches =
		matcher->event_matches &&
		(!matcher->conditions.expr ||
		 pp_expr_combine(matcher->conditions.expr, matcher->outcomes)) &&
		(!matcher->conditions.in_stack || matcher->caller_matches || extra[IN_STACK]);
	const unsigned int result = (matches ? PP_MATCHES : 0) |
				    (extra[AT_START] ? PP_AT_START : 0) |
				    (extra[AT_STOP] ? PP_AT_STOP : 0);

	PP_VEC_EXTEND(&matcher->verdicts, (size_t) class + 1)[class] = (uint8_t)(result + 1);
	return result;
}

static void set_outcome(struct pp_matcher *matcher, bool *outcome, bool value)
{
	if (*outcome != value)
		matcher->verdicts.count = 0;
	*outcome = value;
}

static bool event_matches(struct pp_matcher *matcher, pp_id event)
{
	while (matcher->events.count <= event) {
		bool all = true;

		for (size_t i = 0; i < matcher->conditions.events.count; i++)
			all &= pp_event_matches(matcher->defs, (pp_id)matcher->events.count,
						matcher->conditions.events.items[i], false);
		PP_VEC_PUSH(&matcher->events, all);
	}
	return matcher->events.items[event];
}

static void judge_row(struct pp_matcher *matcher, size_t row)
{
	set_outcome(matcher, &matcher->event_matches,
		    event_matches(matcher, pp_get_id(matcher->batch->col[PP_COL_EVENT], row)));
	for (size_t i = 0; i < matcher->test_count; i++)
		if (!matcher->tests[i].of_ip)
			set_outcome(matcher, &matcher->outcomes[i], test_row(matcher, i, row));
	if (matcher->conditions.in_stack)
		set_outcome(
			matcher, &matcher->caller_matches,
			stack_matches(matcher, pp_get_id(matcher->batch->col[PP_COL_STACK], row)));
}

int pp_matcher_begin(struct pp_matcher *matcher, const struct pp_batch *batch,
		     struct pp_error *error)
{
	matcher->batch = batch;
	matcher->rows_alike = !matcher->conditions.in_stack && !batch->col[PP_COL_COUNT] &&
			      (!matcher->conditions.events.count ||
			       pp_column_is_constant(batch->col[PP_COL_EVENT]));
	for (size_t i = 0; i < matcher->test_count; i++) {
		struct test *test = &matcher->tests[i];

		test->column = pp_field_column(&test->field, batch);
		matcher->rows_alike &= test->of_ip || pp_column_is_constant(test->column);
	}
	pp_matcher_row(matcher, 0);
	if (pp_failed(&matcher->mistake))
		return pp_fail(error, "%s", matcher->mistake.text);
	return pp_selection_observe(&matcher->selection, matcher->defs, batch, error);
}

unsigned int pp_matcher_row(struct pp_matcher *matcher, size_t row)
{
	const pp_id path = pp_get_id(matcher->batch->col[PP_COL_PATH], row);

	if (!row || !matcher->rows_alike)
		judge_row(matcher, row);
	if (!path)
		return pp_matcher_instruction(
			matcher, matcher->needs_location
					 ? pp_get_id(matcher->batch->col[PP_COL_IP], row)
					 : 0);

	const uint32_t class = path_class(matcher, path);

	return class == MIXED_CLASS ? PP_MIXED : verdict(matcher, class);
}

unsigned int pp_matcher_instruction(struct pp_matcher *matcher, pp_id location)
{
	return verdict(matcher, location_class(matcher, location));
}

int pp_matcher_verify(const struct pp_matcher *matcher, struct pp_error *error)
{
	if (pp_failed(&matcher->mistake))
		return pp_fail(error, "%s", matcher->mistake.text);
	return pp_selection_verify(&matcher->selection, error);
}
