/* Zeroed huge pages, for a table that is reached at random. Sizes are multiples of 2 MB. */
#pragma once

#include <stddef.h>

void *pp_alloc_huge(size_t size) __attribute__((returns_nonnull));
void pp_free_huge(void *memory, size_t size);
