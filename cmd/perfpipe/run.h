/* Runs a pipeline, without a shell. */
#pragma once

#include "pipeline.h"

/*
 * Returns what bash would with pipefail, but that a stage whose reader has left has not failed,
 * and that bad usage of any filter gives 2. A signal sent to this process alone is passed on.
 */
int run_pipeline(const struct pipeline *pipeline);
