/* Reads runs into a comparison. */
#pragma once

#include "settings.h"

#include "cli/message.h"

struct runs {
	const struct settings *settings;
	struct pp_comparison comparison;
	struct pp_notes notes;
	enum pp_exit status;
};

/* `runs` must not move. */
void runs_init(struct runs *runs, const struct settings *settings);
void runs_deinit(struct runs *runs);

/* Reads the next, for which room has been made. Exits if it is of no use. */
void runs_read(struct runs *runs, char *path, const char *label, enum pp_side side);

/* Reconciles the runs so far, and judges them. */
void runs_judge(struct runs *runs, struct pp_judgement *judgement);
