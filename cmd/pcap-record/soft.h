/* The event soft_pt: runs a command under an emulator, and writes its Intel PT trace. */
#pragma once

#include "options.h"

bool soft_is_event(const char *event);

/* Returns the exit status. Exits on a usage error. */
int soft_record(const struct recording_options *options);
