/* The options that stand for expressions. Each adds one more condition to a struct pp_buf. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "cli/time_range.h"

struct condition {
	struct pp_buf *all;
	const char *field;
	struct pp_time_range *relative; /* for a window that the input has to resolve */
};

/* Parsers for PP_OPTION_CALL, with a struct condition as their target. */
int add_expression(void *condition, const char *text, struct pp_error *error);
int add_names(void *condition, const char *list, struct pp_error *error);    /* a,b */
int add_numbers(void *condition, const char *list, struct pp_error *error);  /* 1,4-7 */
int add_window(void *condition, const char *window, struct pp_error *error); /* A,B */

/* This one adds to a struct pp_conditions. */
int add_events(void *conditions, const char *list, struct pp_error *error);

/* These two fill a struct pp_frame_patterns. */
int add_module_patterns(void *patterns, const char *list, struct pp_error *error);
int add_function_patterns(void *patterns, const char *list, struct pp_error *error);

int parse_depth(void *depth, const char *text, struct pp_error *error);
