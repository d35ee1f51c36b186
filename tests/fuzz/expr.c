/* Filter expressions. */
#include "fuzz.h"

#include "stream/expr/expr.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	struct pp_error error;
	/* The C library takes exponential time over nested repetition, which is its own affair. */
	struct pp_expr *expr =
		strpbrk(text, "{+*?\\") && strchr(text, '~') ? NULL : pp_expr_parse(text, &error);
	bool outcomes[PP_EXPR_TESTS_MAX];

	for (size_t i = 0; expr && i < pp_expr_test_count(expr); i++)
		for (enum pp_value_type type = PP_VALUE_MISSING; type <= PP_VALUE_TEXT; type++) {
			const struct pp_value value = { type, size, pp_bytes_of("ab") };

			outcomes[i] = pp_expr_check(expr, i, value, &error) == 0 &&
				      pp_expr_test(expr, i, value);
		}
	if (expr)
		pp_expr_combine(expr, outcomes);
	pp_expr_free(expr);
	free(text);
	return 0;
}
