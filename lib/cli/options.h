/* Command lines, from a table that also gives --help. A bad one ends the tool with status 2. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"

enum pp_option_type {
	PP_OPTION_FLAG,     /* bool */
	PP_OPTION_SET,      /* int, which gets `value` */
	PP_OPTION_TEXT,     /* const char * */
	PP_OPTION_LIST,     /* struct pp_strings: the option may be repeated */
	PP_OPTION_NUMBER,   /* uint64_t */
	PP_OPTION_DURATION, /* uint64_t, in nanoseconds */
	PP_OPTION_CHOICE,   /* int: the index among the |-separated words of `argument` */
	PP_OPTION_CALL,     /* whatever `parse` takes */
};

struct pp_option {
	const char *name; /* NULL ends a table */
	char letter;
	const char *argument; /* its name in the help; NULL for none; "[=NAME]" if it is optional */
	const char *help;
	enum pp_option_type type;
	void *target;
	int value;
	int (*parse)(void *target, const char *argument, struct pp_error *error);
};

struct pp_strings {
	PP_VEC(const char *) list;
};

struct pp_command {
	const char *operands; /* for the usage line */
	const char *summary;
	const struct pp_option *tables[4]; /* unused ones are NULL */
	bool runs_command;                 /* options end at the first operand */
};

/* The operands that are left. They point into argv, and end with a NULL. */
struct pp_operands {
	char **names;
	size_t count;
};

/*
 * First applies the defaults that perfpipe-config(7) describes, less those of the options that the
 * command line gives, and then the command line in its order.
 */
struct pp_operands pp_parse_options(const struct pp_command *command, int argc, char **argv);

/* For PP_OPTION_CALL: adds OLD=NEW to a struct pp_strings. */
int pp_parse_prefix_map(void *strings, const char *text, struct pp_error *error);

_Noreturn void pp_usage_error(const char *format, ...) PP_PRINTF(1, 2);

/*
 * A closed one would go to the next file opened; its stand-in fails as it would have. Parsing the
 * options does this too.
 */
void pp_reserve_standard_descriptors(void);
