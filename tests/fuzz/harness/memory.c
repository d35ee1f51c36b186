#include "memory.h"

#include "base/alloc.h"

#include <sanitizer/allocator_interface.h>
#include <sanitizer/asan_interface.h>
#include <string.h>

enum {
	LOG_MAX = 1 << 18,
	LARGE = 64 << 10,
	HUGE = 512 << 10,
	SPARES = 128,
};

struct addresses {
	void *items[LOG_MAX];
	size_t count;
};

static _Thread_local bool noting;
static struct addresses allocated, freed;
static struct spare {
	void *memory; /* poisoned while it waits */
	size_t size;
} spares[SPARES];
static size_t next_spare;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__real_calloc(size_t count, size_t size);
void *__real_reallocarray(void *old, size_t count, size_t size);
void __real_free(void *memory);

static void *note(struct addresses *log, void *memory)
{
	if (noting && memory && log->count < LOG_MAX)
		log->items[log->count++] = memory;
	return memory;
}

static void *take_spare(size_t count, size_t size)
{
	if (!noting || __builtin_mul_overflow(count, size, &size) || size < LARGE)
		return NULL;
	for (struct spare *spare = spares; spare < spares + SPARES; spare++) {
		if (spare->size == size) {
			void *memory = spare->memory;

			*spare = (struct spare){ 0 };
			__asan_unpoison_memory_region(memory, size);
			return memory;
		}
	}
	return NULL;
}

void *__wrap_calloc(size_t count, size_t size)
{
	/* A huge table is hardly touched, so fresh pages cost less than clearing it. */
	void *spare = count * size < HUGE ? take_spare(count, size) : NULL;

	return note(&allocated,
		    spare ? memset(spare, 0, count * size) : __real_calloc(count, size));
}

void *__wrap_reallocarray(void *old, size_t count, size_t size)
{
	void *spare = old ? NULL : take_spare(count, size);

	return note(&allocated,
		    spare ? spare : __real_reallocarray(note(&freed, old), count, size));
}

void __wrap_free(void *memory)
{
	const size_t size = noting && memory ? __sanitizer_get_allocated_size(memory) : 0;

	note(&freed, memory);
	if (size >= LARGE && size < HUGE) {
		struct spare *spare = &spares[next_spare++ % SPARES];
		void *evicted = spare->memory;

		(void)*(volatile char *)memory; /* a second free() is reported */
		__asan_poison_memory_region(memory, size);
		*spare = (struct spare){ memory, size };
		memory = evicted;
	}
	__real_free(memory);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void fuzz_memory_begin(void)
{
	allocated.count = freed.count = 0;
	noting = true;
}

static int compare_addresses(const void *a, const void *b)
{
	return PP_COMPARE(*(const uintptr_t *)a, *(const uintptr_t *)b);
}

void fuzz_memory_end(bool reclaim)
{
	noting = false;
	if (!reclaim || freed.count == LOG_MAX)
		return;
	qsort(allocated.items, allocated.count, sizeof(void *), compare_addresses);
	qsort(freed.items, freed.count, sizeof(void *), compare_addresses);
	for (size_t i = 0, k = 0; i < allocated.count; i++) {
		while (k < freed.count && freed.items[k] < allocated.items[i])
			k++;
		if (k < freed.count && freed.items[k] == allocated.items[i])
			k++;
		else
			__real_free(allocated.items[i]);
	}
}
