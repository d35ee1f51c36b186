/* The refreshing view. A thread of its own draws it, so that a quiet input delays nothing. */
#pragma once

#include "settings.h"

struct live;

/* Borrows both. */
struct live *live_start(const struct settings *settings, const struct pp_defs *defs, int fd);

/* Takes every item of the input. */
void live_put(struct live *live, const struct pp_item *item);

/* Erases the view and frees it. */
void live_stop(struct live *live);
