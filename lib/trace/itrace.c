#include "trace/itrace.h"

#include "base/parse.h"
#include "stream/branch.h"

#include <ctype.h>

enum {
	DEFAULT_PERIOD_NS = 100000,
	DEFAULT_CALLCHAIN = 16,
	DEFAULT_BRANCH_STACK = 64,
};

struct parser {
	const char *at;
	struct pp_error *error;
};

static void skip_separators(struct parser *parser)
{
	parser->at += strspn(parser->at, " ,");
}

/* Returns 1 with a number, or 0 if none comes next. */
static int take_number(struct parser *parser, uint64_t *value)
{
	skip_separators(parser);
	if (!isdigit((unsigned char)*parser->at))
		return 0;
	for (*value = 0; isdigit((unsigned char)*parser->at); parser->at++)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, *parser->at - '0', value))
			return pp_fail(parser->error, "a number is too large");
	return 1;
}

static int take_period(struct parser *parser, struct pp_itrace *itrace)
{
	static const struct {
		const char *name;
		enum pp_period_unit unit;
		uint64_t scale;
	} units[] = {
		{ "i", PP_PERIOD_INSTRUCTIONS, 1 },       { "t", PP_PERIOD_TICKS, 1 },
		{ "ms", PP_PERIOD_NANOSECONDS, 1000000 }, { "us", PP_PERIOD_NANOSECONDS, 1000 },
		{ "ns", PP_PERIOD_NANOSECONDS, 1 },
	};
	const int found = take_number(parser, &itrace->period);

	if (found <= 0)
		return found;
	skip_separators(parser);
	itrace->unit = PP_PERIOD_NANOSECONDS;
	for (size_t i = 0; i < PP_COUNT(units); i++) {
		if (!pp_starts_with(parser->at, units[i].name))
			continue;
		parser->at += strlen(units[i].name);
		itrace->unit = units[i].unit;
		return __builtin_mul_overflow(itrace->period, units[i].scale, &itrace->period)
			       ? pp_fail(parser->error, "the period is too large")
			       : 0;
	}
	return *parser->at ? pp_fail(parser->error, "a period ends with i, t, ms, us or ns") : 0;
}

static int take_depth(struct parser *parser, uint32_t *depth, uint64_t value)
{
	if (take_number(parser, &value) < 0 || !value || value > PP_ITRACE_DEPTH_MAX)
		return pp_fail(parser->error, "the size after g, G, l or L must be 1 to %d",
			       PP_ITRACE_DEPTH_MAX);
	*depth = (uint32_t)value;
	return 0;
}

/* Flags such as -o+l. Each of `letters` sets its place in `flags` to whether it follows `sign`. */
static int take_flags(struct parser *parser, const char *letters, bool *const *flags, char sign)
{
	for (parser->at += strspn(parser->at, " "); *parser->at == '+' || *parser->at == '-';
	     parser->at += strspn(parser->at, " ")) {
		const char *found = parser->at[1] ? strchr(letters, parser->at[1]) : NULL;

		if (!found)
			return pp_fail(parser->error, "one of the letters '%s' must follow '%c'",
				       letters, *parser->at);
		*flags[found - letters] = *parser->at == sign;
		parser->at += 2;
	}
	return 0;
}

static bool *kind_of_record(struct pp_itrace *itrace, char letter)
{
	static const char letters[] = "iybcrxwpoIefmtaM";
	bool *const kinds[] = { &itrace->instructions, &itrace->cycles,  &itrace->branches,
				&itrace->calls,        &itrace->returns, &itrace->transactions,
				&itrace->ptwrites,     &itrace->power,   &itrace->pebs,
				&itrace->interrupts,   &itrace->errors,  &itrace->l1_cache,
				&itrace->last_cache,   &itrace->tlb,     &itrace->remote,
				&itrace->memory };
	const char *found = strchr(letters, letter);

	return found ? kinds[found - letters] : NULL;
}

static int take_letter(struct parser *parser, struct pp_itrace *itrace)
{
	const char letter = *parser->at++;
	bool *kind = kind_of_record(itrace, letter);

	if (kind)
		*kind = itrace->selects = true;
	switch (letter) {
	case 'i':
	case 'y':
		return take_period(parser, itrace);
	case 'e':
		return take_flags(parser, "ol",
				  (bool *[]){ &itrace->hide_overflows, &itrace->hide_lost }, '-');
	case 'd':
		itrace->log = true;
		return take_flags(parser, "aeo",
				  (bool *[]){ &itrace->log_history, &itrace->log_at_errors,
					      &itrace->log_to_stdout },
				  '+');
	case 'g':
		return take_depth(parser, &itrace->callchain, DEFAULT_CALLCHAIN);
	case 'G':
		return take_depth(parser, &itrace->add_callchain, DEFAULT_CALLCHAIN);
	case 'l':
		return take_depth(parser, &itrace->branch_stack, DEFAULT_BRANCH_STACK);
	case 'L':
		return take_depth(parser, &itrace->add_branch_stack, DEFAULT_BRANCH_STACK);
	case 's':
		return take_number(parser, &itrace->skip) > 0
			       ? 0
			       : pp_fail(parser->error, "s needs the number of records to skip");
	case 'q':
		itrace->quick++;
		return 0;
	case 'A':
		itrace->approximate_ipc = true;
		return 0;
	case 'Z':
		itrace->timeless = true;
		return 0;
	case 'T':
		itrace->trace_time = true;
		return 0;
	default:
		return kind ? 0
			    : pp_fail(parser->error,
				      "'%c' is no letter of perf's; see pt-decode(1)", letter);
	}
}

int pp_itrace_parse(struct pp_itrace *itrace, const char *letters, struct pp_error *error)
{
	struct parser parser = { letters && *letters ? letters : "iybxwpoIefmtaM", error };

	*itrace = (struct pp_itrace){ .period = DEFAULT_PERIOD_NS };
	for (skip_separators(&parser); *parser.at; skip_separators(&parser))
		if (take_letter(&parser, itrace) < 0)
			return -1;
	itrace->branches |= itrace->calls || itrace->returns;
	return 0;
}

bool pp_itrace_wants_branch(const struct pp_itrace *itrace, uint32_t flags)
{
	const uint32_t calls = PP_BRANCH_CALL | PP_BRANCH_ASYNC | PP_BRANCH_TRACE_END;
	const uint32_t returns = PP_BRANCH_RETURN | PP_BRANCH_TRACE_BEGIN;
	const uint32_t wanted = (itrace->calls ? calls : 0) | (itrace->returns ? returns : 0);

	return itrace->branches && (!wanted || flags & wanted);
}
