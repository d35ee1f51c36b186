/*
 * In the Itanium ABI the parameters follow the name, so it is enough to find where a name ends.
 * One that holds an expression may be misjudged, and is then shown as if it had no overloads.
 */
#include "code/symbols/overloads.h"

struct parts {
	uint64_t name;      /* hashed; 0 if it is not that of a C++ function */
	uint32_t signature; /* hashed */
};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool is_lower(char c)
{
	return c >= 'a' && c <= 'z';
}

static const char *after(const char *at, const char *end, char last)
{
	while (at < end && *at != last)
		at++;
	return at + 1;
}

/* A length, and so many characters. */
static const char *skip_identifier(const char *at, const char *end)
{
	size_t length = 0;

	for (; is_digit(*at) && length <= (size_t)(end - at); at++)
		length = length * 10 + (size_t)(*at - '0');
	return at + PP_MIN(length, (size_t)(end - at) + 1);
}

/* A type, which for an enumerator has a name, and then the value. */
static const char *skip_literal(const char *at, const char *end)
{
	if (*at == 'N') {
		for (at++; at < end && *at != 'E';)
			at = is_digit(*at)                    ? skip_identifier(at, end)
			     : *at == 'S' && !is_lower(at[1]) ? after(at, end, '_')
							      : at + 1;
		at += at < end;
	} else if (is_digit(*at)) {
		at = skip_identifier(at, end);
	}
	return at < end ? after(at, end, 'E') : at;
}

/* May pass `end`. Among template arguments, a letter is a type; elsewhere two are an operator. */
static const char *skip_token(const char *at, const char *end, bool in_arguments)
{
	if (is_digit(*at))
		return skip_identifier(at, end);
	if (*at == 'T' || *at == 'A' || (*at == 'S' && !is_lower(at[1])))
		return after(at, end, '_');
	if (*at == 'L' && in_arguments && at[1] != '_')
		return skip_literal(at + 1, end);
	return at + 1 +
	       (*at == 'S' || *at == 'D' || (*at == 'C' && is_digit(at[1])) ||
		(!in_arguments && is_lower(*at)));
}

static uint64_t hash_between(const char *start, const char *end)
{
	return pp_hash_bytes((struct pp_bytes){ (const uint8_t *)start, (size_t)(end - start) });
}

static struct parts parts_of(const char *linkage)
{
	/* The others are tables, thunks, guards, and what is local to a function. */
	if (linkage[0] != '_' || linkage[1] != 'Z' || strchr("TGZ", linkage[2]))
		return (struct parts){ 0 };

	const int nested = linkage[2] == 'N';
	const char *const end = linkage + strcspn(linkage, ".@"), *at = linkage + 2 + nested;
	const char *const qualifiers = at, *variant = NULL;

	while (*at == 'K' || *at == 'V' || *at == 'R' || *at == 'O' || *at == 'L')
		at++;

	const char *const start = at;

	for (int depth = nested, lambda_depth = 0; at < end;) {
		const char *token = at;
		const bool in_arguments = depth > nested;

		if (*at == 'U' && at[1] == 'l')
			lambda_depth = depth + 1;
		depth += (*at == 'N' || *at == 'I' || *at == 'J' || *at == 'X' || *at == 'F' ||
			  *at == 'Z' || (*at == 'U' && at[1] == 'l')) -
			 (*at == 'E');
		at = skip_token(at, end, in_arguments);
		if (depth < lambda_depth && at < end) {
			at = after(at, end, '_'); /* its number */
			lambda_depth = 0;
		}
		if (*token == 'C' && !in_arguments && at < end)
			variant = token + 1; /* a constructor has several, which are no overloads */
		if (depth > 0 || at >= end || *at == 'I' || *at == 'B' || *token == 'B' ||
		    (token[0] == 'S' && token[1] == 't'))
			continue;
		return (struct parts){ 1 | (variant ? pp_hash_mix(hash_between(start, variant),
								  hash_between(variant + 1, at))
						    : hash_between(start, at)),
				       (uint32_t)pp_hash_mix(hash_between(at, end),
							     hash_between(qualifiers, start)) };
	}
	return (struct parts){ 0 };
}

static void find_overloads(struct pp_overloads *overloads, const struct pp_symbol_table *table)
{
	const size_t size = table->symbols.count + table->symbols.count / 2 + 1;
	struct slot {
		uint32_t name, signature;
	} *slots = pp_alloc(size, sizeof(*slots));

	for (size_t i = 0; i < table->symbols.count; i++) {
		const struct pp_table_symbol *symbol = &table->symbols.items[i];
		const struct parts parts =
			symbol->data ? (struct parts){ 0 } : parts_of(symbol->name);
		size_t at = (size_t)((parts.name >> 32) * size >> 32);

		if (!parts.name)
			continue;
		while (slots[at].name && slots[at].name != (uint32_t)parts.name)
			at = at + 1 < size ? at + 1 : 0;
		if (slots[at].name && slots[at].signature != parts.signature)
			*pp_map_at(&overloads->names, parts.name, 0) = 1;
		slots[at] = (struct slot){ (uint32_t)parts.name, parts.signature };
	}
	free(slots);
	overloads->read = true;
}

bool pp_is_overloaded(struct pp_overloads *overloads, const struct pp_symbol_table *table,
		      const char *linkage)
{
	const struct parts parts = parts_of(linkage);

	if (parts.name && !overloads->read)
		find_overloads(overloads, table);
	return parts.name && pp_map_get(&overloads->names, parts.name, 0);
}
