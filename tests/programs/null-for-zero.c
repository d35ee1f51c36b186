/*
 * For LD_PRELOAD: an allocator that answers a request for zero bytes with NULL, as C allows.
 * realloc(p, 0) ends the process, since C does not say what it does.
 */
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void *malloc(size_t size)
{
	return size ? __libc_malloc(size) : NULL;
}

void *calloc(size_t count, size_t size)
{
	return count && size ? __libc_calloc(count, size) : NULL;
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return size ? __libc_memalign(alignment, size) : NULL;
}

/* glibc's reallocarray() calls this too. */
void *realloc(void *old, size_t size)
{
	if (old && !size)
		abort();
	return size ? __libc_realloc(old, size) : NULL;
}
