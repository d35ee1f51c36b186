#include "base/crc32c.h"

#include "base/bytes.h"

#define POLYNOMIAL 0x82f63b78u
#define STEP(crc) ((crc) >> 1 ^ ((crc)&1 ? POLYNOMIAL : 0))
#define NIBBLE(n) STEP(STEP(STEP(STEP(n##u))))

uint32_t pp_crc32c_portable(struct pp_bytes bytes)
{
	static const uint32_t table[16] = {
		NIBBLE(0),  NIBBLE(1),  NIBBLE(2),  NIBBLE(3),  NIBBLE(4),  NIBBLE(5),
		NIBBLE(6),  NIBBLE(7),  NIBBLE(8),  NIBBLE(9),  NIBBLE(10), NIBBLE(11),
		NIBBLE(12), NIBBLE(13), NIBBLE(14), NIBBLE(15),
	};
	uint32_t crc = UINT32_MAX;

	for (size_t i = 0; i < bytes.size; i++) {
		crc ^= bytes.data[i];
		crc = crc >> 4 ^ table[crc & 15];
		crc = crc >> 4 ^ table[crc & 15];
	}
	return ~crc;
}

#if defined(__x86_64__)
#include <immintrin.h>

#define WITH_CRC __attribute__((target("sse4.2,pclmul")))
#define LANE ((size_t)512)

/* x^(8 * n - 33) modulo the polynomial, for n of one lane and of two. */
#define PAST_ONE_LANE 0xdd7e3b0cu
#define PAST_TWO_LANES 0x170076fau

/* What `crc` becomes after a lane or two of zero bytes. */
WITH_CRC static uint64_t advance(uint64_t crc, uint32_t factor)
{
	const __m128i product =
		_mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)crc), _mm_cvtsi64_si128(factor), 0);

	return _mm_crc32_u64(0, (uint64_t)_mm_cvtsi128_si64(product));
}

/* The instruction takes three cycles but can start every cycle, so three lanes run at once. */
WITH_CRC static uint32_t crc32c_hardware(const uint8_t *at, size_t size)
{
	uint64_t crc = UINT32_MAX;

	for (; size >= 3 * LANE; size -= 3 * LANE, at += 3 * LANE) {
		uint64_t second = 0, third = 0;

		for (size_t i = 0; i < LANE; i += 8) {
			crc = _mm_crc32_u64(crc, pp_load_le64(at + i));
			second = _mm_crc32_u64(second, pp_load_le64(at + LANE + i));
			third = _mm_crc32_u64(third, pp_load_le64(at + 2 * LANE + i));
		}
		crc = advance(crc, PAST_TWO_LANES) ^ advance(second, PAST_ONE_LANE) ^ third;
	}
	for (; size >= 8; size -= 8, at += 8)
		crc = _mm_crc32_u64(crc, pp_load_le64(at));
	for (; size; size--)
		crc = _mm_crc32_u8((uint32_t)crc, *at++);
	return ~(uint32_t)crc;
}

static bool have_hardware(void)
{
	return __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("pclmul");
}
#elif defined(__aarch64__)
#include <sys/auxv.h>

static uint32_t crc32c_hardware(const uint8_t *at, size_t size)
{
	uint32_t crc = UINT32_MAX;

	for (; size >= 8; size -= 8, at += 8)
		__asm__(".arch_extension crc\ncrc32cx %w0, %w0, %x1"
			: "+r"(crc)
			: "r"(pp_load_le64(at)));
	for (; size; size--)
		__asm__(".arch_extension crc\ncrc32cb %w0, %w0, %w1"
			: "+r"(crc)
			: "r"((uint32_t)*at++));
	return ~crc;
}

static bool have_hardware(void)
{
	return getauxval(AT_HWCAP) & HWCAP_CRC32;
}
#endif

uint32_t pp_crc32c(struct pp_bytes bytes)
{
#if defined(__x86_64__) || defined(__aarch64__)
	if (have_hardware())
		return crc32c_hardware(bytes.data, bytes.size);
#endif
	return pp_crc32c_portable(bytes);
}
