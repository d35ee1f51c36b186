#include "base/alloc.h"

#include "base/huge.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void pp_out_of_memory(void)
{
	fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
	_exit(1);
}

static void *checked(void *memory)
{
	if (!memory)
		pp_out_of_memory();
	return memory;
}

/* Large tables are reached at random, and small pages would add a miss of the TLB to each of the
 * cache. */
static void *on_huge_pages(void *memory, size_t size)
{
	if (size >= 2 << 20) {
		const size_t lead = (uintptr_t)memory % (size_t)getpagesize();

		madvise((uint8_t *)memory - lead, size + lead, MADV_HUGEPAGE);
	}
	return memory;
}

void *pp_alloc(size_t count, size_t size)
{
	return on_huge_pages(checked(calloc(count ? count : 1, size ? size : 1)), count * size);
}

void *pp_realloc(void *old, size_t count, size_t size)
{
	return on_huge_pages(checked(reallocarray(old, count ? count : 1, size ? size : 1)),
			     count * size);
}

char *pp_strdup(const char *text)
{
	return checked(strdup(text));
}

char *pp_strndup(const char *text, size_t limit)
{
	return checked(strndup(text, limit));
}

char *pp_vformat(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		pp_out_of_memory();
	return text;
}

char *pp_format(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = pp_vformat(format, args);
	va_end(args);
	return text;
}

void *pp_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
	*capacity = PP_MAX(wanted, *capacity * 2 + 4);
	return pp_realloc(items, *capacity, size);
}

void *pp_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t size)
{
	items = pp_reserve(items, capacity, wanted, size);
	if (wanted > *count) {
		memset((uint8_t *)items + *count * size, 0, (wanted - *count) * size);
		*count = wanted;
	}
	return items;
}

enum {
	HUGE_PAGE = 2 << 20
};

void *pp_alloc_huge(size_t size)
{
	uint8_t *start = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED)
		pp_out_of_memory();

	const size_t lead = -(uintptr_t)start % HUGE_PAGE;

	munmap(start, lead);
	munmap(start + lead + size, HUGE_PAGE - lead);
	return on_huge_pages(start + lead, size);
}

void pp_free_huge(void *memory, size_t size)
{
	if (memory)
		munmap(memory, size);
}
