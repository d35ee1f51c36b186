/* Compiler attributes and the few macros that every part uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PP_CHECKED __attribute__((warn_unused_result))
#define PP_COLD __attribute__((cold, noinline))
#define PP_PRINTF(format_index, first) __attribute__((format(printf, format_index, first)))
#define PP_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define PP_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* For plain loops over arrays: built twice, and chosen at load time by the CPU's features. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&                            \
	!defined(__SANITIZE_THREAD__)
#define PP_VECTORIZED __attribute__((target_clones("avx2", "default"), optimize("O3")))
#else
#define PP_VECTORIZED
#endif

#define PP_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PP_MAX(a, b) ((a) > (b) ? (a) : (b))

/* For qsort callbacks: negative, zero or positive. */
#define PP_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Borrowed bytes. */
struct pp_bytes {
	const uint8_t *data;
	size_t size;
};
