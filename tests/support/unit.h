/* A unit test is a program that prints TAP. A failed CHECK ends its test function. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

static bool unit_failed __attribute__((unused));

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			printf("# %s:%d: %s\n", __FILE__, __LINE__, #condition);                   \
			unit_failed = true;                                                        \
			return;                                                                    \
		}                                                                                  \
	} while (0)

#define RUN(test)                                                                                  \
	(unit_failed = false, (test)(), printf("%sok - %s\n", unit_failed ? "not " : "", #test))

/* SplitMix64, for seeded property tests. */
static inline uint64_t unit_random(uint64_t *seed)
{
	uint64_t value = *seed += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}
