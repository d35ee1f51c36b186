/*
 * Allocation that cannot fail. Running out of memory is the one error that lib/ does not report
 * to its caller: it prints a line and exits 1, and the next tool sees a stream without an end.
 * A request for zero bytes gives a valid pointer.
 */
#pragma once

#include "base/compiler.h"

#include <stdarg.h>
#include <stdlib.h>

void *pp_alloc(size_t count, size_t size) __attribute__((returns_nonnull)); /* zeroed */
void *pp_realloc(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *pp_strdup(const char *text) __attribute__((returns_nonnull));
char *pp_strndup(const char *text, size_t limit) __attribute__((returns_nonnull));
char *pp_format(const char *format, ...) PP_PRINTF(1, 2) __attribute__((returns_nonnull));
char *pp_vformat(const char *format, va_list args) PP_PRINTF(1, 0) __attribute__((returns_nonnull));
_Noreturn void pp_out_of_memory(void);

/* A growable array. All zero is empty; growing moves the items. */
#define PP_VEC(type)                                                                               \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

#define PP_VEC_RESERVE(vec, wanted)                                                                \
	((vec)->items = pp_reserve((vec)->items, &(vec)->capacity, (wanted), sizeof(*(vec)->items)))

#define PP_VEC_PUSH(vec, ...)                                                                      \
	(PP_VEC_RESERVE(vec, (vec)->count + 1),                                                    \
	 (void)((vec)->items[(vec)->count] = (__VA_ARGS__)), (void)(vec)->count++)

/* Grows to at least `wanted` items, the new ones zeroed: for arrays indexed by id. */
#define PP_VEC_EXTEND(vec, wanted)                                                                 \
	((vec)->items = pp_extend((vec)->items, &(vec)->count, &(vec)->capacity, (wanted),         \
				  sizeof(*(vec)->items)))

#define PP_VEC_SORT(vec, compare)                                                                  \
	pp_sort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare)

#define PP_VEC_FREE(vec)                                                                           \
	(free((vec)->items), (void)((vec)->items = NULL),                                          \
	 (void)((vec)->count = (vec)->capacity = 0))

void *pp_grow(void *items, size_t *capacity, size_t wanted, size_t size)
	__attribute__((returns_nonnull));
void *pp_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t size)
	__attribute__((returns_nonnull));

static inline void *pp_reserve(void *items, size_t *capacity, size_t wanted, size_t size)
{
	return PP_LIKELY(items && wanted <= *capacity) ? items
						       : pp_grow(items, capacity, wanted, size);
}

static inline void pp_sort(void *items, size_t count, size_t size,
			   int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, size, compare);
}

static inline int pp_compare_u64(const void *left, const void *right)
{
	return PP_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}
