/* Inside stream/expr: a parsed expression. */
#pragma once

#include "stream/expr/expr.h"

#include <regex.h>

enum pp_operator {
	PP_OP_EQUAL,
	PP_OP_UNEQUAL,
	PP_OP_LESS_EQUAL,
	PP_OP_GREATER_EQUAL,
	PP_OP_LESS,
	PP_OP_GREATER,
	PP_OP_MATCH,
	PP_OP_NO_MATCH,
	PP_OP_BITS,
	PP_OP_PRESENT,
};

struct pp_expr_test {
	char *name;
	enum pp_operator op;
	struct pp_buf text; /* the constant, unquoted */
	bool is_number, is_time;
	long double number; /* holds any 64-bit integer exactly */
	uint64_t nanoseconds;
	regex_t *regex;
};

/* The expression in postfix order. */
struct pp_expr_step {
	enum {
		PP_STEP_TEST,
		PP_STEP_NOT,
		PP_STEP_AND,
		PP_STEP_OR
	} type;
	size_t test;
};

struct pp_expr {
	PP_VEC(struct pp_expr_test) tests;
	PP_VEC(struct pp_expr_step) steps;
};
