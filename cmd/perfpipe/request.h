/* A verb's command line, with each option assigned to the stage that takes it. */
#pragma once

#include "tools.h"
#include "verbs.h"

/* In the order of a pipeline. */
enum role {
	RECORD,
	DECODE,
	SPANS,
	SYMBOLIZE,
	FILTER,
	LAST,
	ROLE_END,
	EVERY_STAGE = ROLE_END, /* each that knows the option */
	EARLIEST_STAGE,         /* --time */
	OPERAND,
};

struct argument {
	enum role role;
	const char *name;  /* an option's long name; "" for an operand */
	const char *value; /* or NULL */
	char letter;       /* if it was given as one */
	bool attached;     /* the value must follow a = */
};

struct request {
	enum verb_kind verb;
	bool show, help;
	bool summary;         /* of a trace, in place of its listing */
	bool records;         /* pcap-record makes the input */
	char **command;       /* for it to run, or NULL */
	char **other_command; /* for diff: that of the new build, or NULL */
	PP_VEC(struct argument) arguments;
	struct tool tools[ROLE_END];
	struct pp_pool words;
};

/* `words` follow the verb, and end with a NULL. Exits on a usage error. */
void request_read(struct request *request, enum verb_kind verb, char **words);
void request_free(struct request *request);

/* The last use of an option of a stage's, or NULL. `names` is an extended shell pattern. */
const struct argument *request_find(const struct request *request, enum role role,
				    const char *names);

/* Whether an operand names an input: annotate also takes functions. */
bool request_is_file(const struct request *request, const struct argument *argument);

/* Whether a word names an executable or a script, as a shell would find it. */
bool request_is_program(const char *word);

/* False for an option of a stage's that would break the pipeline. */
bool request_passes_on(enum role role, const char *name);
