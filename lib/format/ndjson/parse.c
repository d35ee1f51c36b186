#include "format/ndjson/parse.h"

enum {
	OBJECT_MAX = 32 << 20,
	VALUES_MAX = 1 << 20,    /* jansson takes up to 250 bytes for each */
	ORDINARY_SIZE = 1 << 18, /* longer objects are measured before they are parsed */
};

size_t pp_json_next_object(struct pp_bytes text)
{
	const uint8_t *next = memmem(text.data, text.size, "\n{", 2);

	return next ? (size_t)(next - text.data) + 1 : 0;
}

/*
 * A cut line may have swallowed the next as a value, so parsing resumes up to two lines before the
 * place where it failed. Going back further would take quadratic time.
 */
static size_t resumption(struct pp_bytes text, size_t failure)
{
	size_t previous = 0, last = 0, step;

	while ((step = pp_json_next_object(
			(struct pp_bytes){ text.data + last, text.size - last })) &&
	       (!last || last + step < failure)) {
		previous = last;
		last += step;
	}
	return previous ? previous : last;
}

/* The size of the object that `text` begins with, or 0 if it does not end there. */
static size_t measure(struct pp_bytes text, size_t *values)
{
	size_t depth = 0;
	bool quoted = false;

	for (size_t at = 0; at < text.size; at++) {
		const uint8_t byte = text.data[at];

		if (byte == '"') {
			quoted = !quoted;
		} else if (quoted) {
			if (byte == '\n')
				return at + 1; /* for jansson to refuse */
			at += byte == '\\';
		} else if (byte == '}' || byte == ']') {
			if (!--depth)
				return at + 1;
		} else if (byte == '{' || byte == '[' || byte == ',') {
			depth += byte != ',';
			++*values;
		}
	}
	return 0;
}

static json_t *load(struct pp_bytes text, size_t limit, json_error_t *problem)
{
	return json_loadb((const char *)text.data, PP_MIN(text.size, limit),
			  JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, problem);
}

static struct pp_json_parsed conclude(struct pp_bytes text, json_t *value,
				      const json_error_t *problem, struct pp_error *error)
{
	if (value)
		return (struct pp_json_parsed){ value, (size_t)problem->position };

	const size_t length = resumption(text, (size_t)problem->position);

	pp_error_set(error, "%s",
		     json_error_code(problem) == json_error_numeric_overflow
			     ? "write a number above 2^53 as a string"
			     : problem->text);
	return (struct pp_json_parsed){ NULL, length, !length && text.size < OBJECT_MAX };
}

static struct pp_json_parsed parse_long(struct pp_bytes text, struct pp_error *error)
{
	size_t values = 0;
	const size_t size =
		measure((struct pp_bytes){ text.data, PP_MIN(text.size, OBJECT_MAX) }, &values);
	json_error_t problem;

	if (values > VALUES_MAX || (!size && text.size >= OBJECT_MAX)) {
		pp_error_set(error, values > VALUES_MAX
					    ? "it has more than the limit of 1,048,576 values"
					    : "it is longer than the limit of 32 MiB");
		return (struct pp_json_parsed){ NULL, resumption(text, ORDINARY_SIZE) };
	}
	if (size)
		return conclude(text, load(text, size, &problem), &problem, error);
	pp_error_set(error, "it does not end");

	const size_t length = resumption(text, ORDINARY_SIZE);

	return (struct pp_json_parsed){ NULL, length, !length };
}

struct pp_json_parsed pp_json_parse(struct pp_bytes text, struct pp_error *error)
{
	json_error_t problem;
	json_t *value = load(text, ORDINARY_SIZE, &problem);

	/* The last character may have been cut in two. */
	if (!value && text.size > ORDINARY_SIZE && problem.position > ORDINARY_SIZE - 4)
		return parse_long(text, error);
	return conclude(text, value, &problem, error);
}
