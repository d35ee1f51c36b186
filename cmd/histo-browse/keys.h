/* What a key does, where the view has no use for it. */
#pragma once

#include "browser.h"

/* False if it ends the browser. */
bool take_key(struct browser *browser, int key);
