/* The loop of the browser: bring the sums and rows up to date, paint, and wait for a key. */
#pragma once

#include "browser.h"

/*
 * Until the user quits, or the input turns out to have nothing to show. It is called, and returns,
 * with the loader's lock.
 */
void browse(struct browser *browser);

void browser_free(struct browser *browser);
