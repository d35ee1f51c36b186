/* Draws the whole screen: the title, the tabs, the strip, the view and the two lines under it. */
#pragma once

#include "browser.h"

void paint(struct browser *browser);
