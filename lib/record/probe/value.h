/* The values that a probe records: [NAME=]EXPRESSION[:TYPE]. */
#pragma once

#include "record/probe/fetch.h"
#include "record/probe/site.h"

enum pp_argument_format {
	PP_ARGUMENT_UNSIGNED,
	PP_ARGUMENT_SIGNED,
	PP_ARGUMENT_HEX,
	PP_ARGUMENT_STRING, /* the fetch gives its address */
	PP_ARGUMENT_USER_STRING,
};

struct pp_argument {
	char name[64];
	enum pp_argument_format format;
	struct pp_fetch fetch;
};

enum pp_argument_outcome {
	PP_ARGUMENT_FOUND,
	PP_ARGUMENT_AFTER_PROLOGUE, /* try again after pp_skip_prologue() */
	PP_ARGUMENT_ABSENT,         /* not at this site, though perhaps at another */
	PP_ARGUMENT_MISTYPED,
};

struct pp_argument_context {
	const struct pp_probe_binary *binary;
	const struct pp_site *site;
	bool at_return;
};

/* Anything but PP_ARGUMENT_FOUND leaves its reason in `error`. */
enum pp_argument_outcome pp_argument_compile(const struct pp_argument_context *context,
					     const char *text, struct pp_argument *value,
					     struct pp_error *error);
