/* A pipeline of perfpipe's tools, which can be shown or run. */
#pragma once

#include "base/buf.h"

struct pipeline;

/* Text, or else a pipeline in the shell's <(...). Either is owned. */
struct word {
	char *text;
	struct pipeline *substitution;
};

/* The first word is the tool. */
struct stage {
	PP_VEC(struct word) words;
};

/* All zero is empty. */
struct pipeline {
	PP_VEC(struct stage) stages;
};

void pipeline_free(struct pipeline *pipeline);

/* These add to the end: a tool, a word for that tool, and an empty <(...) for it. */
void pipeline_begin(struct pipeline *pipeline, const char *tool);
void pipeline_add(struct pipeline *pipeline, const char *word);
struct pipeline *pipeline_substitute(struct pipeline *pipeline);

/* As bash would take it. */
void pipeline_show(struct pp_buf *out, const struct pipeline *pipeline);
