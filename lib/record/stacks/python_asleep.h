/*
 * Python's frames of threads that were waiting before the recording began. Those run no BPF, so
 * their memory is read from here, as bpf/python.h reads a running thread's.
 */
#pragma once

#include "record/stacks/codes.h"

/* All zero is empty. It keeps what it knows of the latest process. */
struct pp_sleeping_python {
	int32_t pid;
	struct pp_python layout;
	uint64_t base;
	struct pp_map threads; /* an innermost anchor -> its thread's state */
	uint64_t tokens;       /* made so far */
	PP_VEC(struct pp_walk_frame) frames;
};

void pp_sleeping_python_free(struct pp_sleeping_python *python);

/*
 * Sets `frames` to those of the thread whose innermost evaluator lies in a range of its stack, as
 * a walk has them. False if there is none, or they cannot all be read.
 */
bool pp_sleeping_python_read(struct pp_sleeping_python *python, struct pp_thread thread,
			     uint64_t stack, size_t size, struct pp_codes *codes);
