/*
 * Lets symbolize pause without holding up the recorder. From the first pause on, a thread takes all
 * that comes on stdin into a spool, which takes stdin's place.
 */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

/* All zero has not started. It must last until the process ends. */
struct backlog {
	bool started, announced;
	uint64_t waited; /* nanoseconds */
	int source, sink;
	struct pp_spool *spool;
	_Atomic uint64_t received; /* bytes */
	_Atomic uint64_t ended;    /* when, by CLOCK_MONOTONIC */
};

/* A pp_jit_pause. */
bool pause_for_jit(void *backlog, int32_t pid);
