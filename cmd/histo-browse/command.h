/* The pipeline that prints what the browser shows. */
#pragma once

#include "browser.h"

void add_command(struct pp_buf *out, struct browser *browser);
