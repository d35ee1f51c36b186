/*
 * Conditions that users type:  comm == "nginx" && (sym ~ "^ngx_" || weight > 100)
 *
 * A test compares a name with a constant: == != < <= > >=, ~ and !~ (an extended regular
 * expression), & (any bit in common), or the name alone (present, and not 0 or empty). Tests
 * combine with ! && || and parentheses. A time is compared in seconds unless the constant has a
 * unit (ns, us, ms, s). A test of a missing value is false. What the names mean is up to the
 * caller.
 */
#pragma once

#include "stream/fields/field.h"

enum {
	PP_EXPR_TESTS_MAX = 256
};

struct pp_expr;

/* NULL, with the place and the cause in `error`, if the text does not parse. */
struct pp_expr *pp_expr_parse(const char *text, struct pp_error *error);
void pp_expr_free(struct pp_expr *expr);

/* The tests are numbered from 0, left to right. */
size_t pp_expr_test_count(const struct pp_expr *expr);
const char *pp_expr_test_name(const struct pp_expr *expr, size_t test);

bool pp_expr_test(const struct pp_expr *expr, size_t test, struct pp_value value);
bool pp_expr_test_real(const struct pp_expr *expr, size_t test, double value);

/* Fails if a test makes no sense for such a value, as `comm > 5` and `cpu == "one"` do not. */
PP_CHECKED int pp_expr_check(const struct pp_expr *expr, size_t test, struct pp_value value,
			     struct pp_error *error);

/* The value of the whole, given the outcome of each test. */
bool pp_expr_combine(const struct pp_expr *expr, const bool *outcomes);

/* Appends `text` as a string constant. */
void pp_expr_quote(struct pp_buf *out, struct pp_bytes text);
