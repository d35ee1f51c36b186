/* A USDT marker's arguments: SIZE@OPERAND, with operands as the assembler writes them. */
#include "record/probe/location.h"
#include "record/probe/machine.h"

#include <ctype.h>

static const char *find_argument(const char *arguments, unsigned int index)
{
	for (const char *at = arguments + strspn(arguments, " "); *at; at += strspn(at, " ")) {
		if (!index--)
			return at;
		for (bool bracketed = false; *at && (bracketed || *at != ' '); at++)
			bracketed = *at == '[' || (bracketed && *at != ']');
	}
	return NULL;
}

unsigned int pp_count_marker_arguments(const char *arguments)
{
	unsigned int count = 0;

	while (find_argument(arguments, count))
		count++;
	return count;
}

static void take_register(const char **at, struct pp_fetch *fetch)
{
	*at += **at == '%';

	const size_t length = strcspn(*at, ",)] ");
	char *name = pp_strndup(*at, length);

	pp_fetch_register(fetch, pp_register_of_operand(name));
	free(name);
	*at += length;
}

static uint64_t take_number(const char **at)
{
	char *end;
	const uint64_t number = strtoull(*at + strspn(*at, "$# "), &end, 0);

	*at = end;
	return number;
}

/* After the bracket of DISPLACEMENT(BASE,INDEX,SCALE) or of [BASE, DISPLACEMENT]. */
static void take_memory(const char **at, uint64_t displacement, struct pp_fetch *fetch)
{
	if (**at == ',')
		pp_fetch_add(fetch, PP_FETCH_CONSTANT, 0);
	else
		take_register(at, fetch);
	if (**at == ',' && *++*at == '%') {
		take_register(at, fetch);
		if (**at == ',') {
			++*at;
			pp_fetch_apply(fetch, PP_FETCH_MULTIPLY, take_number(at));
		}
		pp_fetch_add(fetch, PP_FETCH_ADD, 0);
	} else if (**at != ')' && **at != ']') {
		displacement = take_number(at);
	}
	pp_fetch_apply(fetch, PP_FETCH_ADD, displacement);
	fetch->invalid |= **at != ')' && **at != ']';
}

enum pp_whereabouts pp_locate_marker_argument(const char *arguments, unsigned int index, int *size,
					      struct pp_fetch *fetch)
{
	const char *at = find_argument(arguments, index);
	enum pp_whereabouts located = PP_LOCATED_VALUE;

	*size = 8;
	if (!at)
		return PP_LOCATED_NOWHERE;
	if (at[strcspn(at, "@ ")] == '@') {
		*size = (int)take_number(&at);
		at = strchr(at, '@') + 1;
	}
	if (*at == '%' || isalpha((unsigned char)*at)) {
		take_register(&at, fetch);
	} else {
		const uint64_t number = take_number(&at);

		if (*at == '(' || *at == '[') {
			at++;
			take_memory(&at, number, fetch);
			located = PP_LOCATED_ADDRESS;
		} else {
			pp_fetch_add(fetch, PP_FETCH_CONSTANT, number);
			fetch->invalid |= *at && *at != ' ';
		}
	}
	return fetch->invalid || *size < -8 || *size > 8 ? PP_LOCATED_NOWHERE : located;
}
