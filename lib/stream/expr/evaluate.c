#include "stream/expr/tree.h"

#include "stream/function_name.h"

size_t pp_expr_test_count(const struct pp_expr *expr)
{
	return expr->tests.count;
}

const char *pp_expr_test_name(const struct pp_expr *expr, size_t test)
{
	return expr->tests.items[test].name;
}

static bool holds(enum pp_operator op, int order)
{
	switch (op) {
	case PP_OP_EQUAL:
		return order == 0;
	case PP_OP_LESS:
		return order < 0;
	case PP_OP_LESS_EQUAL:
		return order <= 0;
	case PP_OP_GREATER:
		return order > 0;
	case PP_OP_GREATER_EQUAL:
		return order >= 0;
	default:
		return order != 0;
	}
}

static bool matches(const struct pp_expr_test *test, struct pp_value value)
{
	struct pp_buf text = { 0 };

	pp_value_format(&text, value);

	const bool found = regexec(test->regex, pp_buf_c_string(&text), 0, NULL, 0) == 0;

	pp_buf_free(&text);
	return found == (test->op == PP_OP_MATCH);
}

static uint64_t bits_of(long double number)
{
	return number >= 0 && number < 0x1p64L ? (uint64_t)number : 0;
}

/* A function has its parameters shown only if it has overloads, and is the same function without.
 */
static struct pp_bytes compared_text(const struct pp_expr_test *test, struct pp_bytes text)
{
	if (!strstr(test->name, "sym") || text.size <= test->text.size ||
	    text.data[test->text.size] != '(')
		return text;

	char *name = pp_strndup((const char *)text.data, text.size);

	text.size = pp_name_length_before_parameters(name);
	free(name);
	return text;
}

bool pp_expr_test(const struct pp_expr *expr, size_t index, struct pp_value value)
{
	const struct pp_expr_test *test = &expr->tests.items[index];
	const long double number = value.type == PP_VALUE_INT ? (long double)(int64_t)value.number
							      : (long double)value.number;

	if (value.type == PP_VALUE_MISSING)
		return false;
	if (test->regex)
		return matches(test, value);
	if (value.type == PP_VALUE_TEXT)
		return holds(test->op,
			     pp_value_compare(pp_text_value(compared_text(test, value.text)),
					      pp_text_value(pp_buf_view(&test->text))));
	if (test->op == PP_OP_BITS)
		return value.number & bits_of(test->number);
	if (value.type == PP_VALUE_TIME && test->is_time)
		return holds(test->op, PP_COMPARE(value.number, test->nanoseconds));
	return holds(test->op, PP_COMPARE(number, test->number));
}

bool pp_expr_test_real(const struct pp_expr *expr, size_t index, double value)
{
	const struct pp_expr_test *test = &expr->tests.items[index];

	return holds(test->op, PP_COMPARE(value, (double)test->number));
}

int pp_expr_check(const struct pp_expr *expr, size_t index, struct pp_value value,
		  struct pp_error *error)
{
	const struct pp_expr_test *test = &expr->tests.items[index];

	if (value.type == PP_VALUE_MISSING || test->regex || test->op == PP_OP_PRESENT)
		return 0;
	if (value.type != PP_VALUE_TEXT && !test->is_number)
		return pp_fail(error,
			       "'%s' is a number, so compare it with one (hexadecimal begins 0x)",
			       test->name);
	if (value.type == PP_VALUE_TEXT && test->is_number && test->op > PP_OP_UNEQUAL)
		return pp_fail(error, "'%s' is text, so compare it with ==, != or ~", test->name);
	return 0;
}

bool pp_expr_combine(const struct pp_expr *expr, const bool *outcomes)
{
	bool stack[PP_EXPR_TESTS_MAX + 1];
	size_t top = 0;

	stack[0] = false;
	for (const struct pp_expr_step *step = expr->steps.items;
	     step < expr->steps.items + expr->steps.count; step++) {
		if (step->type == PP_STEP_TEST) {
			stack[++top] = outcomes[step->test];
		} else if (step->type == PP_STEP_NOT) {
			stack[top] = !stack[top];
		} else if (top > 1) {
			top--;
			stack[top] = step->type == PP_STEP_AND ? stack[top] && stack[top + 1]
							       : stack[top] || stack[top + 1];
		}
	}
	return stack[top];
}
