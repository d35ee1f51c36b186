/* The event soft_pt: runs a command under an emulator, and writes its Intel PT trace. */
#pragma once

#include "cli/embed.h"

bool soft_is_event(const char *event);

/* `argv` is our own, for the header. Returns the exit status. */
int soft_record(const char *event, char **command, char **argv,
		const struct pp_output_options *output, enum pp_embed_level embed);
