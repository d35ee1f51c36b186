/* Makes the runs, from two commands that each write a profile. */
#pragma once

#include "runs.h"

/* Runs them in turn until the verdict is settled or the budget is spent. Exits if one fails. */
void alternate(struct runs *runs, struct pp_judgement *judgement);
