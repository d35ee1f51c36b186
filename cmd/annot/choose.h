/* Decides which functions to list. */
#pragma once

#include "cli/options.h"
#include "report.h"

struct choice {
	struct pp_strings names, dsos;
	uint64_t top; /* without names: how many; 0 for all */
	double percent_limit;
};

struct messages {
	PP_VEC(char *) list;
};

void messages_free(struct messages *messages);

bool is_in_chosen_dsos(const struct pp_defs *defs, const struct pp_hot_function *function,
		       const struct choice *choice);

/* Problems go to `failures`, one message each, if they leave out what was asked for. */
void list_chosen(struct report *report, struct pp_lister *lister, const struct choice *choice,
		 struct pp_notes *notes, struct messages *failures);
