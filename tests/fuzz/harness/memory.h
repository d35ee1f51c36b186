/*
 * The linker sends the tools' calls of the allocator here. Large blocks are used again, since ASan
 * would map and fault them in for every input, which takes far longer than most inputs do.
 */
#pragma once

#include <stdbool.h>

/* Between these two, the calling thread's blocks are noted. `reclaim` frees those still held. */
void fuzz_memory_begin(void);
void fuzz_memory_end(bool reclaim);
