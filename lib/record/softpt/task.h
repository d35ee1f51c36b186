/* A thread, as the stream names it. */
#pragma once

#include "base/compiler.h"

struct pp_soft_task {
	int32_t pid, tid;
	char comm[16];
};
