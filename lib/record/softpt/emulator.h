/* Finds QEMU, our plugin for it, and the program to run. */
#pragma once

#include "record/softpt/launch.h"

/* Fills in all but the channel, or says what is missing and how to get it. */
PP_CHECKED int pp_soft_emulator_find(struct pp_soft_emulator *emulator, struct pp_error *error);

/* Plans to run a command as execvp() would. */
struct pp_soft_launch pp_soft_emulator_plan(const struct pp_soft_emulator *emulator,
					    char *const *command);
