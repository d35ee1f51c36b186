/* Chooses the stages, and the cheapest options that answer the question. */
#pragma once

#include "pipeline.h"
#include "request.h"

/* Where a flame graph goes in place of a terminal. */
#define FLAME_FILE "flame.svg"

bool plan_writes_flame_file(const struct request *request);

void plan_pipeline(struct pipeline *pipeline, struct request *request);
