#include "conditions.h"

#include "analyze/select/matcher.h"
#include "analyze/select/reshaper.h"
#include "base/parse.h"

#include <inttypes.h>

static struct pp_buf *begin(const struct condition *condition)
{
	pp_buf_text(condition->all, condition->all->size ? " && (" : "(");
	return condition->all;
}

int add_expression(void *condition, const char *text, struct pp_error *error)
{
	struct pp_expr *expr = pp_expr_parse(text, error);

	if (!expr)
		return -1;
	pp_expr_free(expr);
	pp_buf_printf(begin(condition), "%s)", text);
	return 0;
}

/* A comma inside brackets belongs to a C++ name. */
static size_t name_length(const char *list)
{
	size_t length = 0;

	for (int depth = 0; list[length] && (list[length] != ',' || depth > 0); length++)
		depth += !!strchr("<(", list[length]) - !!strchr(">)", list[length]);
	return length;
}

int add_names(void *target, const char *list, struct pp_error *error)
{
	const struct condition *condition = target;
	struct pp_buf *out = begin(condition);

	for (size_t length;; list += length + 1) {
		length = name_length(list);
		if (!length)
			return pp_fail(error, "a name is missing");

		const struct pp_bytes name = { (const uint8_t *)list, length };

		pp_buf_printf(out, "%s == ", condition->field);
		pp_expr_quote(out, name);
		if (!strcmp(condition->field, "dso") && memchr(list, '/', length)) {
			pp_buf_text(out, " || dso_path == ");
			pp_expr_quote(out, name);
		}
		pp_buf_text(out, list[length] ? " || " : ")");
		if (!list[length])
			return 0;
	}
}

static int add_patterns(struct pp_frame_patterns *patterns, bool of_modules, const char *list,
			struct pp_error *error)
{
	for (size_t length;; list += length + 1) {
		length = name_length(list);
		if (!length)
			return pp_fail(error, "a name is missing");
		if (of_modules)
			PP_VEC_PUSH(&patterns->modules, pp_strndup(list, length));
		else
			PP_VEC_PUSH(&patterns->functions, pp_strndup(list, length));
		if (!list[length])
			return 0;
	}
}

int add_module_patterns(void *patterns, const char *list, struct pp_error *error)
{
	return add_patterns(patterns, true, list, error);
}

int add_function_patterns(void *patterns, const char *list, struct pp_error *error)
{
	return add_patterns(patterns, false, list, error);
}

int parse_depth(void *depth, const char *text, struct pp_error *error)
{
	return pp_parse_u64(text, depth) && *(uint64_t *)depth
		       ? 0
		       : pp_fail(error, "'%s' is not a whole number above 0", text);
}

int add_numbers(void *target, const char *list, struct pp_error *error)
{
	const struct condition *condition = target;
	struct pp_buf *out = begin(condition);
	char *copy = pp_strdup(list), *rest = copy;
	int result = 0;

	for (char *range; result == 0 && (range = strsep(&rest, ","));) {
		const char *first = strsep(&range, "-");
		uint64_t low, high;

		if (pp_parse_u64(first, &low) && pp_parse_u64(range ? range : first, &high) &&
		    low <= high)
			pp_buf_printf(out, "%s >= %" PRIu64 " && %s <= %" PRIu64 "%s",
				      condition->field, low, condition->field, high,
				      rest ? " || " : ")");
		else
			result = pp_fail(error, "'%s' is not a list such as 1,4-7", list);
	}
	free(copy);
	return result;
}

int add_window(void *condition, const char *text, struct pp_error *error)
{
	struct pp_time_range range;

	if (pp_time_range_parse(&range, text, error) < 0)
		return -1;
	if (pp_time_range_is_relative(&range)) {
		struct pp_time_range *relative = ((struct condition *)condition)->relative;

		if (!pp_time_range_is_all(relative))
			return pp_fail(error, "only one window may have offsets or percentages");
		*relative = range;
		return 0;
	}

	const struct pp_time_window window = pp_time_range_resolve(&range, PP_ALL_TIME);

	pp_buf_printf(begin(condition), "time >= %" PRIu64 "ns && time <= %" PRIu64 "ns)",
		      window.start, window.end);
	return 0;
}

int add_events(void *conditions, const char *list, struct pp_error *error)
{
	if (!*list || *list == ',' || strstr(list, ",,") || list[strlen(list) - 1] == ',')
		return pp_fail(error, "a name is missing");
	PP_VEC_PUSH(&((struct pp_conditions *)conditions)->events, list);
	return 0;
}
