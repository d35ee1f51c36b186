#include "stream/expr/tree.h"

#include "base/parse.h"

#include <ctype.h>

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

enum {
	DEPTH_MAX = 200
};

struct parser {
	const char *text, *at;
	struct pp_expr *expr;
	struct pp_error *error;
	unsigned int depth;
};

static int fail(const struct parser *parser, const char *problem)
{
	if (!*parser->at)
		return pp_fail(parser->error, "at the end of '%s': %s", parser->text, problem);
	return pp_fail(parser->error, "at column %td of '%s': %s", parser->at - parser->text + 1,
		       parser->text, problem);
}

static bool accept(struct parser *parser, const char *token)
{
	parser->at += strspn(parser->at, " \t\r\n");
	if (!pp_starts_with(parser->at, token))
		return false;
	parser->at += strlen(token);
	return true;
}

static enum pp_operator parse_operator(struct parser *parser)
{
	static const char *const tokens[] = { "==", "!=", "<=", ">=", "<", ">", "~", "!~", "&" };

	if (accept(parser, "=~"))
		return PP_OP_MATCH;
	for (enum pp_operator op = 0; op < PP_OP_PRESENT && !pp_starts_with(parser->at, "&&"); op++)
		if (accept(parser, tokens[op]))
			return op;
	return accept(parser, "=") ? PP_OP_EQUAL : PP_OP_PRESENT;
}

/* A backslash protects the quote, and in an exact comparison itself; a regular expression keeps its
 * own. */
static int parse_string(struct parser *parser, struct pp_expr_test *test, bool is_regex)
{
	const char quote = *parser->at++;

	for (; *parser->at != quote; parser->at++) {
		if (!*parser->at)
			return fail(parser, "a closing quote is missing");
		if (parser->at[0] == '\\' && (parser->at[1] == quote || parser->at[1] == '\\')) {
			pp_buf_fill(&test->text, '\\', is_regex && parser->at[1] == '\\');
			parser->at++;
		}
		pp_buf_byte(&test->text, (uint8_t)*parser->at);
	}
	parser->at++;
	return 0;
}

static bool read_number(struct pp_expr_test *test)
{
	const char *text = pp_buf_c_string(&test->text);
	char *end;

	if (!isdigit((unsigned char)text[strspn(text, "-.")]))
		return false;
	test->is_time = pp_parse_duration(text, &test->nanoseconds);
	test->number = strtold(text, &end);
	if (*end && test->is_time)
		test->number = (long double)test->nanoseconds;
	return !*end || test->is_time;
}

static int compile(struct parser *parser, struct pp_expr_test *test)
{
	regex_t *regex = pp_alloc(1, sizeof(*regex));
	const int result = regcomp(regex, pp_buf_c_string(&test->text), REG_EXTENDED | REG_NOSUB);
	char reason[128];

	if (result == 0) {
		test->regex = regex;
		return 0;
	}
	regerror(result, regex, reason, sizeof(reason));
	free(regex);
	return pp_fail(parser->error, "bad regular expression \"%s\": %s",
		       pp_buf_c_string(&test->text), reason);
}

static int parse_constant(struct parser *parser, struct pp_expr_test *test)
{
	const bool is_regex = test->op == PP_OP_MATCH || test->op == PP_OP_NO_MATCH;

	accept(parser, "");
	if (*parser->at == '"' || *parser->at == '\'') {
		if (parse_string(parser, test, is_regex) < 0)
			return -1;
		test->is_number = read_number(test);
	} else {
		pp_buf_add(&test->text, parser->at, strspn(parser->at, WORD));
		test->is_number = read_number(test);
		if (!test->is_number)
			return fail(parser, "expected a number, or text in quotes");
		parser->at += test->text.size;
		accept(parser, "%");
	}
	return is_regex ? compile(parser, test) : 0;
}

static int parse_test(struct parser *parser)
{
	struct pp_expr *expr = parser->expr;
	const size_t length = strspn(parser->at, WORD);

	if (!length || isdigit((unsigned char)*parser->at))
		return fail(parser, "expected the name of a field");
	if (expr->tests.count == PP_EXPR_TESTS_MAX)
		return fail(parser, "more than 256 tests");
	PP_VEC_PUSH(&expr->steps, (struct pp_expr_step){ PP_STEP_TEST, expr->tests.count });
	PP_VEC_PUSH(&expr->tests, (struct pp_expr_test){ .name = pp_strndup(parser->at, length) });
	parser->at += length;

	struct pp_expr_test *test = &expr->tests.items[expr->tests.count - 1];

	test->op = parse_operator(parser);
	return test->op == PP_OP_PRESENT ? 0 : parse_constant(parser, test);
}

static int parse_any(struct parser *parser);

static int parse_term(struct parser *parser)
{
	bool negated = false;
	int result;

	while (accept(parser, "!"))
		negated = !negated;
	if (!accept(parser, "(")) {
		result = parse_test(parser);
	} else if (++parser->depth > DEPTH_MAX) {
		result = fail(parser, "parentheses are nested too deeply");
	} else {
		result = parse_any(parser);
		parser->depth--;
		if (result == 0 && !accept(parser, ")"))
			result = fail(parser, "expected )");
	}
	if (negated)
		PP_VEC_PUSH(&parser->expr->steps, (struct pp_expr_step){ PP_STEP_NOT });
	return result;
}

static int parse_all(struct parser *parser)
{
	int result = parse_term(parser);

	while (result == 0 && accept(parser, "&&")) {
		result = parse_term(parser);
		PP_VEC_PUSH(&parser->expr->steps, (struct pp_expr_step){ PP_STEP_AND });
	}
	return result;
}

static int parse_any(struct parser *parser)
{
	int result = parse_all(parser);

	while (result == 0 && accept(parser, "||")) {
		result = parse_all(parser);
		PP_VEC_PUSH(&parser->expr->steps, (struct pp_expr_step){ PP_STEP_OR });
	}
	return result;
}

struct pp_expr *pp_expr_parse(const char *text, struct pp_error *error)
{
	struct parser parser = { text, text, pp_alloc(1, sizeof(struct pp_expr)), error };

	if (parse_any(&parser) < 0 || (*parser.at && fail(&parser, "expected && or ||"))) {
		pp_expr_free(parser.expr);
		return NULL;
	}
	return parser.expr;
}

void pp_expr_free(struct pp_expr *expr)
{
	if (!expr)
		return;
	for (size_t i = 0; i < expr->tests.count; i++) {
		struct pp_expr_test *test = &expr->tests.items[i];

		if (test->regex)
			regfree(test->regex);
		free(test->regex);
		free(test->name);
		pp_buf_free(&test->text);
	}
	PP_VEC_FREE(&expr->tests);
	PP_VEC_FREE(&expr->steps);
	free(expr);
}

void pp_expr_quote(struct pp_buf *out, struct pp_bytes text)
{
	pp_buf_byte(out, '"');
	for (size_t i = 0; i < text.size; i++) {
		pp_buf_fill(out, '\\', text.data[i] == '"' || text.data[i] == '\\');
		pp_buf_byte(out, text.data[i]);
	}
	pp_buf_byte(out, '"');
}
