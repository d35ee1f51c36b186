/* Bit fields, numbered as hardware manuals number them. */
#pragma once

#include "base/compiler.h"

/* Bits `high` down to `low`, of which there are at most 32. */
static inline uint32_t pp_bits(uint64_t word, unsigned int high, unsigned int low)
{
	return (uint32_t)(word >> low & ((UINT64_C(2) << (high - low)) - 1));
}

static inline bool pp_bit(uint64_t word, unsigned int bit)
{
	return word >> bit & 1;
}
