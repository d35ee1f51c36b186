/* Reads the files that give options their defaults. perfpipe-config(7) has the syntax. */
#pragma once

#include "base/alloc.h"

/* Names are in lower case, with '-' for '_'. */
struct pp_setting {
	char *tool, *option;
	char *value; /* NULL if the key stands alone */
	char *place; /* FILE:LINE */
	bool from_perf;
};

struct pp_config {
	PP_VEC(struct pp_setting) settings;
};

/*
 * The keys of ~/.perfconfig that have a counterpart here, under the counterpart's name, and then
 * perfpipe's own file. If the latter is malformed, the tool ends with status 2.
 */
void pp_config_load(struct pp_config *config);
void pp_config_free(struct pp_config *config);

/* 1, 0, or -1 if the value is neither true nor false. */
int pp_setting_truth(const struct pp_setting *setting);
