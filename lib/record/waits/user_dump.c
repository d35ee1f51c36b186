#include "record/waits/user_dump.h"

#include <linux/perf_event.h>

/* `places` has, for each register in the order of perf's mask, its place in struct pt_regs. */
#if defined(__aarch64__)
#define REGISTER_MASK UINT64_C(0x1ffffffff)
static const uint8_t places[] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
				  11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
				  22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 };
enum perf_register {
	SECOND_ARGUMENT = 1,
	LINK = 30,
	SP = 31,
	IP = 32,
};
#else
#define REGISTER_MASK UINT64_C(0xff01ff) /* ax bx cx dx si di bp sp ip, and r8 to r15 */
static const uint8_t places[] = { 10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0 };
enum perf_register {
	SECOND_ARGUMENT = 4,
	SP = 7,
	IP = 8,
	LINK = IP,
};
#endif

struct pp_user_dump pp_user_dump_of_pt_regs(const __u64 *words, struct pp_bytes bytes)
{
	struct pp_user_dump dump = { PERF_SAMPLE_REGS_ABI_64, REGISTER_MASK, .bytes = bytes };

	for (size_t i = 0; i < PP_COUNT(places); i++)
		dump.registers[i] = words[places[i]];
#if defined(__x86_64__)
	enum {
		CS_PLACE = 17,
		USER32_CS = 0x23
	};

	if ((uint16_t)words[CS_PLACE] == USER32_CS)
		dump.abi = PERF_SAMPLE_REGS_ABI_32;
#endif
	return dump;
}

/* No mask has a gap below these registers, so their numbers are also their indices. */
struct pp_user_dump pp_user_dump_at(uint64_t ip, uint64_t sp, uint64_t second_argument)
{
	struct pp_user_dump dump = { PERF_SAMPLE_REGS_ABI_64, REGISTER_MASK };

	dump.registers[IP] = ip;
	dump.registers[SP] = sp;
	dump.registers[SECOND_ARGUMENT] = second_argument;
	return dump;
}

struct pp_user_place pp_user_dump_place(const struct pp_user_dump *dump)
{
	return (struct pp_user_place){ dump->registers[IP], dump->registers[SP],
				       dump->registers[LINK] };
}

uint64_t pp_user_dump_second_argument(const struct pp_user_dump *dump)
{
	return dump->registers[SECOND_ARGUMENT];
}

void pp_user_dump_set(const struct pp_user_dump *dump, struct pp_batch *batch)
{
	const size_t count = (size_t)__builtin_popcountll(dump->mask);

	memcpy(pp_batch_set_list(batch, PP_COL_USER_REGS, count), dump->registers,
	       count * sizeof(*dump->registers));
	pp_batch_set(batch, PP_COL_USER_ABI, dump->abi);
	pp_batch_set(batch, PP_COL_USER_MASK, dump->mask);
	pp_batch_set_bytes(batch, PP_COL_USER_STACK, dump->bytes);
}
