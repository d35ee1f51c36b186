/*
 * For LD_PRELOAD: an allocator that answers a request for zero bytes with NULL, as C allows.
 * realloc(p, 0) ends the process, since C does not say what it does. The C library may rely on
 * itself, as its regcomp() does, so its own requests are served as usual.
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>

#define CALLER __builtin_return_address(0)

void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *old, size_t size) __asm__("__libc_realloc");
void *glibc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

static bool is_libc(const void *code)
{
	Dl_info caller, libc;

	return dladdr(code, &caller) && dladdr((void *)glibc_malloc, &libc) &&
	       caller.dli_fbase == libc.dli_fbase;
}

static void *resize(void *old, size_t size, const void *caller)
{
	if (size || is_libc(caller))
		return glibc_realloc(old, size);
	if (old)
		abort();
	return NULL;
}

void *malloc(size_t size)
{
	return size || is_libc(CALLER) ? glibc_malloc(size) : NULL;
}

void *calloc(size_t count, size_t size)
{
	return (count && size) || is_libc(CALLER) ? glibc_calloc(count, size) : NULL;
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return size ? glibc_memalign(alignment, size) : NULL;
}

void *realloc(void *old, size_t size)
{
	return resize(old, size, CALLER);
}

void *reallocarray(void *old, size_t count, size_t size)
{
	return __builtin_mul_overflow(count, size, &size) ? NULL : resize(old, size, CALLER);
}
