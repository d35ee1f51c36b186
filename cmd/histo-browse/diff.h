/* The profile beside a baseline: another recording, or another part of this one. */
#pragma once

#include "browser.h"

/* False if there is none. Another recording is narrowed as this one is, but for its time. */
bool baseline_scope_of(const struct browser *browser, struct pp_zoom *scope);
